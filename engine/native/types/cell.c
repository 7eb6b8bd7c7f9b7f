/* Opens and grows cells, and converts values at the machine's borders. */
#include "native/types/cell.h"

#include <math.h>

#include "base/vector.h"
#include "native/library/json.h"
#include "native/types/cursor.h"
#include "native/types/set.h"
#include "native/types/str_split.h"
#include "native/vm/binding.h"
#include "record/aliases.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "record/shape.h"

enum {
    LEAST_CAPACITY = 8
};

struct value cell_build(struct cell *cell) {
    if (cell->state == CELL_EXTERNAL)
        return binding_copy(cell);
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

static bool is_mutable_instance(struct value value) {
    return value.kind == VALUE_INSTANCE && shape_of(value)->kind == SHAPE_OBJECT;
}

static bool needs_object(struct value value) {
    return value.kind == VALUE_PICKLED || (value.kind == VALUE_FLOAT && isnan(value.real));
}

bool cell_needs_identity(struct value value) {
    if (!has_items(value))
        return needs_object(value) || value.kind == VALUE_GROUP;
    for (size_t i = 0, count = count_items(value); i < count; i++)
        if ((!is_scalar(value.items[i]) || value.items[i].kind == VALUE_FLOAT) &&
            cell_needs_identity(value.items[i]))
            return true;
    return is_mutable_instance(value);
}

bool cell_hides_code(struct value value) {
    if (value.kind == VALUE_INSTANCE)
        return aliases_may_be_in(value);
    for (size_t i = 0, count = item_count(value); i < count; i++)
        if (!is_scalar(value.items[i]) && cell_hides_code(value.items[i]))
            return true;
    return value.kind == VALUE_PICKLED || value.kind == VALUE_GROUP;
}

static struct value adopt_leaf(struct value value, struct arena *arena) {
    struct error error; /* whoever uses the value meets it again */
    struct value object = value;

    if (value.kind == VALUE_GROUP) {
        value.flags = GROUP_ADOPTED;
        return cell_new(CELL_GROUP, value, arena);
    }
    return needs_object(value) && cpython_box(&object, arena, &error) ? object : value;
}

struct value cell_adopt(struct value value, struct arena *arena) {
    if (!has_items(value))
        return adopt_leaf(value, arena);
    if (value.kind == VALUE_INSTANCE && set_is_packed(value))
        return set_unpack(value, arena);

    size_t count = count_items(value);
    struct value *items = items_new(count, arena);

    for (size_t i = 0; i < count; i++) {
        struct value item = value_load(&value.items[i]);

        value_store(&items[i], item.kind == VALUE_STR ? item : cell_adopt(item, arena));
    }
    value.items = items;
    if (value.kind == VALUE_LIST || value.kind == VALUE_DICT)
        return cell_new(value.kind == VALUE_LIST ? CELL_LIST : CELL_DICT, value, arena);
    return is_mutable_instance(value) ? cell_new(CELL_INSTANCE, value, arena) : value;
}

/* Those of the record that is being exported. */
static VECTOR(struct cell *) exporting;

static struct value export_value(struct export *export, struct value value, int depth);

/* False if a copy of it could be told from it. */
static bool may_copy(const struct export *export, struct cell *cell) {
    if (cell->exporting || export->keeps_cells || (cell->constant && export->keeps_externals))
        return cell->state == CELL_OBJECT;
    cell->exporting = true;
    vector_push(&exporting, cell);
    return true;
}

/* A new group, of the values as they are now. */
static struct value export_group(struct export *export, struct value members, int depth) {
    struct value values = export_value(export, members, depth), group;
    struct buffer encoded = {0};
    struct error error;

    bool ok = values.kind == VALUE_LIST && !export->has_objects &&
              codec_encode_group(values.items, values.size, &encoded, &error) &&
              codec_decode(&(struct slice){encoded.data, encoded.size}, export->arena, &group);
    buffer_release(&encoded);
    return ok ? group : BAIL;
}

/* Copies a container only if one of its items must change, or if it may yet change itself. */
static struct value export_value(struct export *export, struct value value, int depth) {
    struct arena *arena = export->arena;
    bool changing = value.kind == VALUE_CELL && !cell_of(value)->constant;

    if (value.kind == VALUE_CELL && !may_copy(export, cell_of(value)))
        return BAIL;
    if (changing && cell_of(value)->state == CELL_GROUP && cell_of(value)->origin)
        return export_group(export, *cell_of(value)->origin, depth);
    if (changing && cell_of(value)->state == CELL_SET && depth < VALUE_MOST_DEPTH / 2)
        return set_pack(cell_of(value), arena);
    value = cell_open(value);
    export->has_objects |= value.kind == VALUE_OBJECT;
    if (!has_items(value))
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

        struct value item = export_value(export, value_load(&originals[i]), depth + 1);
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

struct value cell_export(struct export *export, struct value value) {
    ASSERT(exporting.count == 0);
    value = export_value(export, value, 0);
    while (exporting.count) {
        struct cell *cell = vector_pop(&exporting);

        cell->exporting = false;
        if (aliases.watched && !is_bail(value) && cell->state != CELL_OBJECT) {
            aliases.found |= cell->has_left || cell->constant || export->reuses_cells;
            cell->has_left = true;
        }
    }
    return value;
}
