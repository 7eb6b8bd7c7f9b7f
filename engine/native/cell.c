/* Opens and grows cells, and converts values at the machine's borders. */
#include "native/cell.h"

#include "native/json.h"
#include "native/str_split.h"

enum {
    LEAST_CAPACITY = 8
};

struct value cell_build(struct cell *cell) {
    if (cell->state == CELL_NAMED)
        return cell->content;
    return cell->state == CELL_JSON ? json_build(cell) : split_build(cell);
}

struct cell *cell_to_change(struct value value, enum cell_state state) {
    if (value.kind != VALUE_CELL || is_bail(cell_open(value)))
        return NULL;

    struct cell *cell = cell_of(value);
    return cell->state == state && !cell->constant ? cell : NULL;
}

bool cell_reserve(struct cell *cell, size_t used, size_t total) {
    if (total <= cell->capacity)
        return true;
    if (total > MOST_ITEMS)
        return false;

    size_t capacity = MAX(MAX(total, 2 * used), LEAST_CAPACITY);
    struct value *items = items_new(capacity, cell->arena);

    if (used)
        memcpy(items, cell->content.items, used * sizeof *items);
    cell->content.items = items;
    cell->capacity = (uint32_t)capacity;
    return true;
}

static size_t count_items(struct value container) {
    return container.kind == VALUE_DICT ? 2 * (size_t)container.size : container.size;
}

struct value cell_adopt(struct value value, struct arena *arena) {
    if (!is_sequence(value) && value.kind != VALUE_DICT)
        return value;

    size_t count = count_items(value);
    struct value *items = items_new(count, arena);

    for (size_t i = 0; i < count; i++)
        items[i] = cell_adopt(value.items[i], arena);
    value.items = items;
    if (value.kind == VALUE_TUPLE)
        return value;
    return cell_new(value.kind == VALUE_LIST ? CELL_LIST : CELL_DICT, value, arena);
}

/* Copies a container only if one of its items must change, or if it may yet change itself. */
static struct value export_value(struct value value, struct arena *arena, int depth) {
    bool changing = value.kind == VALUE_CELL && !cell_of(value)->constant;

    value = cell_is_named(value) ? BAIL : cell_open(value);
    if (!is_sequence(value) && value.kind != VALUE_DICT)
        return value.kind < VALUE_PRIVATE ? value : BAIL;
    if (depth == VALUE_MOST_DEPTH)
        return BAIL;

    const struct value *originals = value.items;
    size_t count = count_items(value);

    if (changing)
        value.items = arena_copy(arena, originals, count * sizeof *originals);
    for (size_t i = 0; i < count; i++) {
        if (is_plain(originals[i]) && depth + 1 < VALUE_MOST_DEPTH)
            continue;

        struct value item = export_value(value_load(&originals[i]), arena, depth + 1);
        if (is_bail(item))
            return BAIL;
        if (item.kind == originals[i].kind && item.items == originals[i].items)
            continue;
        if (value.items == originals)
            value.items = arena_copy(arena, originals, count * sizeof *originals);
        value.items[i] = item;
    }
    return value;
}

struct value cell_export_deeply(struct value value, struct arena *arena) {
    return export_value(value, arena, 0);
}
