#include "native/types/deque.h"

#include "native/types/cursor.h"
#include "native/vm/box_argument.h"

enum {
    LEAST_ROOM = 16
};

/* Moves the items to where they have as much room again on either side. */
static bool make_room(struct cell *deque) {
    size_t size = deque->content.size, room = MAX(size, LEAST_ROOM);

    if (size >= MOST_ITEMS / 3)
        return false;

    struct value *items = items_new(size + 2 * room, deque->arena) + room;
    if (size)
        memcpy(items, deque->content.items, size * sizeof *items);
    deque->content.items = items;
    deque->capacity = (uint32_t)(size + room);
    deque->slot_mask = (uint32_t)room;
    return true;
}

struct value deque_pop(struct cell *deque, bool from_left) {
    ASSERT(deque->state == CELL_DEQUE);
    if (deque->content.size == 0)
        return RAISE(INDEX_ERROR);

    deque->version++;
    deque->content.size--;
    if (!from_left)
        return value_load(&deque->content.items[deque->content.size]);
    deque->capacity -= deque->capacity > 0;
    deque->slot_mask++;
    return value_load(deque->content.items++);
}

HOT bool push(struct cell *deque, struct value item, bool to_left) {
    if (UNLIKELY(to_left ? !deque->slot_mask : deque->content.size >= deque->capacity) &&
        !make_room(deque))
        return false;
    if (to_left) {
        deque->content.items--;
        deque->slot_mask--;
        deque->capacity++;
    }
    value_store(&deque->content.items[to_left ? 0 : deque->content.size], item);
    deque->content.size++;
    deque->version++;
    if (deque->origin && deque->content.size > deque->origin->integer)
        deque_pop(deque, !to_left);
    return true;
}

struct value deque_append(struct value deque, struct value item) {
    return deque.kind == VALUE_CELL && cell_of(deque)->state == CELL_DEQUE &&
                   push(cell_of(deque), item, false)
               ? NONE
               : BAIL;
}

struct value deque_extend(struct value deque, struct value iterable) {
    struct cell *cell = cell_to_change(deque, CELL_DEQUE);
    struct value items = cell ? cursor_collect(iterable, cell->arena) : BAIL;

    if (is_bail(items) || (size_t)cell->content.size + items.size >= MOST_ITEMS / 3)
        return BAIL;
    for (size_t i = 0; i < items.size; i++)
        push(cell, items.items[i], false);
    return NONE;
}

void deque_clear(struct cell *deque) {
    deque->version += deque->content.size > 0;
    deque->content.size = 0;
}

static struct value next_item(struct cursor *cursor) {
    const struct cell *deque = cell_of(cursor->source);

    if (deque->state != CELL_DEQUE || deque->version != cursor->version)
        return BAIL;
    if (cursor->position == deque->content.size)
        return (struct value){.kind = VALUE_END};
    return value_load(&deque->content.items[cursor->position++]);
}

static bool box_cursor(struct boxing *boxing, const struct cursor *cursor, struct value *object) {
    struct value arguments[] = {cursor->source, value_int((int64_t)cursor->position),
                                value_bool(cell_of(cursor->source)->version != cursor->version)};

    return box_by_rebuilding(boxing, "resume_deque", arguments, COUNT_OF(arguments), object);
}

struct value deque_iterate(struct value deque, struct arena *arena) {
    return cursor_start((struct cursor){next_item, deque, arena, .version = cell_of(deque)->version,
                                        .box = box_cursor});
}

bool deque_box(struct boxing *boxing, const struct cell *deque, struct value contents,
               struct value *object) {
    struct value arguments[] = {value_items(VALUE_TUPLE, contents.items, contents.size),
                                deque->origin ? *deque->origin : NONE};

    return box_by_rebuilding(boxing, "make_deque", arguments, COUNT_OF(arguments), object);
}

/* deque(iterable, maxlen) */
static struct value construct(const struct call *call) {
    struct value deque = cell_new(CELL_DEQUE, value_items(VALUE_DEQUE, NULL, 0), call->arena);
    struct value most = call->arguments[1];

    if (most.kind != VALUE_NONE) {
        if (most.integer < 0)
            return BAIL;
        most = value_int(most.integer);
        cell_of(deque)->origin = arena_copy(call->arena, &most, sizeof most);
    }
    return is_bail(deque_extend(deque, call->arguments[0])) ? BAIL : deque;
}

static struct value append_left(const struct call *call) {
    struct cell *deque = cell_to_change(call->arguments[0], CELL_DEQUE);

    return deque && push(deque, call->arguments[1], true) ? NONE : BAIL;
}

static struct value pop_left(const struct call *call) {
    struct cell *deque = cell_to_change(call->arguments[0], CELL_DEQUE);

    return deque ? deque_pop(deque, true) : BAIL;
}

static struct value most_items(const struct call *call) {
    const struct cell *deque = cell_to_change(call->arguments[0], CELL_DEQUE);

    if (!deque)
        return BAIL;
    return deque->origin ? *deque->origin : NONE;
}

const struct primitive deque_primitives[] = {
    {"deque", ".I", construct, 0},
    {"appendleft", "..", append_left, 0},
    {"popleft", ".", pop_left, 0},
    {"maxlen", ".", most_items, 0},
    {0},
};
