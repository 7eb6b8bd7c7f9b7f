#include "native/vm/collector.h"

#include "native/library/regex.h"
#include "native/types/cell.h"
#include "native/types/cursor.h"
#include "record/cpython.h"

enum {
    /* Below these sizes, a second copy of something shared costs less than looking for the first.
     */
    SHORT_TEXT = 64,
    FEW_ITEMS = 4,

    LEAST_ROOM = 2 << 20,
    USUAL_GROWTH = 8,
    MOST_USUAL_ROOM = 64 << 20
};

static void release_object(void *object) {
    cpython_release(object);
}

static void release_group(void *group) {
    group_release(group);
}

/* Gives the arena a reference of its own, if the value is of a kind that has them. */
static void hold(struct value value, struct arena *arena) {
    if (value.kind == VALUE_OBJECT) {
        cpython_retain(value.object);
        arena_defer(arena, release_object, value.object);
    } else if (value.kind == VALUE_GROUP) {
        value.group->references++;
        arena_defer(arena, release_group, value.group);
    }
}

static bool has_text(struct value value) {
    return value.kind == VALUE_STR || value.kind == VALUE_BYTES || value.kind == VALUE_PICKLED ||
           value.kind == VALUE_RAW_JSON;
}

static size_t count_items(struct value value) {
    switch (value.kind) {
    case VALUE_DICT:
    case VALUE_SUBDICT:
    case VALUE_SET:
        return 2 * (size_t)value.size;
    case VALUE_TUPLE:
    case VALUE_LIST:
    case VALUE_DEQUE:
    case VALUE_INSTANCE:
    case VALUE_RANGE:
    case VALUE_VIEW:
    case VALUE_ITEMS_CURSOR:
        return value.size;
    default:
        return 0;
    }
}

struct value collector_keep(struct value value, struct arena *arena) {
    size_t count = count_items(value);

    ASSERT(value.kind < VALUE_PRIVATE);
    if (has_text(value)) {
        value.text = arena_copy(arena, value.text, value.size);
    } else if (count) {
        struct value *items = items_new(count, arena);

        for (size_t i = 0; i < count; i++)
            items[i] =
                is_inline(value.items[i]) ? value.items[i] : collector_keep(value.items[i], arena);
        value.items = items;
    } else {
        hold(value, arena);
    }
    return value;
}

static struct value *move_items(struct collector *collector, const struct value *items,
                                size_t count, size_t capacity) {
    struct value *copy = items_new(MAX(count, capacity), collector->arena);

    ASSERT(count <= UINT32_MAX);
    memcpy(copy, items, count * sizeof *items);
    vector_push(&collector->unscanned, value_items(VALUE_TUPLE, copy, count));
    return copy;
}

static bool is_worth_sharing(struct value value, size_t count) {
    if (!count)
        return value.size >= SHORT_TEXT;
    for (size_t i = 0; i < count && i < FEW_ITEMS; i++)
        if (count_items(value.items[i]))
            return true;
    return count > FEW_ITEMS;
}

/* Text, or `count` items. */
static void *move_part(struct collector *collector, struct value value, size_t count) {
    struct digest key = {(uintptr_t)value.text, 2 * (uint64_t)MAX(count, value.size) + !count};
    bool shared = is_worth_sharing(value, count);
    void *copy = shared ? map_get(&collector->moved, key) : NULL;

    if (copy)
        return copy;
    copy = count ? move_items(collector, value.items, count, 0)
                 : arena_copy(collector->arena, value.text, value.size);
    if (shared)
        map_put(&collector->moved, key, copy);
    return copy;
}

static struct cell *move_cell(struct collector *collector, struct cell *old) {
    if (old->constant)
        return old;
    if (old->state == CELL_MOVED) {
        ASSERT(cell_of(old->content)->arena == collector->arena); /* and so by this collection */
        return cell_of(old->content);
    }
    ASSERT(old->state != CELL_EXTERNAL && old->state != CELL_ACCUMULATOR); /* those are constant */

    struct cell *cell = arena_copy(collector->arena, old, sizeof *old);
    size_t count = count_items(cell->content);

    *old = (struct cell){.state = CELL_MOVED, .content = value_private(VALUE_CELL, cell)};
    cell->arena = collector->arena;
    /* Without room, a large one would grow at once, and that would bring the next collection. */
    cell->capacity = (uint32_t)MIN(cell->capacity, 2 * count);
    if (cell->state == CELL_DEQUE)
        cell->slot_mask = 0; /* the room before its items */
    if (cell->slots)
        cell->slots = arena_copy(cell->arena, cell->slots,
                                 ((size_t)cell->slot_mask + 1) * sizeof *cell->slots);
    if (cell->origin)
        cell->origin = move_items(collector, cell->origin, 1, 0);
    if (count)
        cell->content.items = move_items(collector, cell->content.items, count, cell->capacity);
    else
        collector_move(collector, &cell->content);
    return cell;
}

void collector_move(struct collector *collector, struct value *value) {
    size_t count = count_items(*value);

    if (count || has_text(*value))
        value->items = move_part(collector, *value, count);
    else if (value->kind == VALUE_CELL || value->kind == VALUE_CELL_CURSOR)
        value->text = (const char *)move_cell(collector, cell_of(*value));
    else if (value->kind == VALUE_MATCH)
        collector_move(collector, regex_move(value, collector->arena));
    else if (value->kind == VALUE_OTHER_CURSOR)
        collector_move(collector, cursor_move(value, collector->arena));
    else
        hold(*value, collector->arena);
}

void collector_finish(struct collector *collector) {
    while (collector->unscanned.count) {
        struct value items = vector_pop(&collector->unscanned);

        for (size_t i = 0; i < items.size; i++)
            if (!is_inline(items.items[i]))
                collector_move(collector, &items.items[i]);
    }
    vector_release(&collector->unscanned);
    map_release(&collector->moved, NULL);
}

size_t collector_limit(const struct arena *arena) {
    size_t room = MIN(USUAL_GROWTH * arena->size, MAX(arena->size, MOST_USUAL_ROOM));

    return arena->size + MAX(room, LEAST_ROOM);
}
