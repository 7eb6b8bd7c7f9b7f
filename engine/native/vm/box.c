#include "native/vm/box.h"

#include "base/map.h"
#include "native/library/regex.h"
#include "native/types/cell.h"
#include "native/types/collections.h"
#include "native/types/cursor.h"
#include "native/types/deque.h"
#include "native/types/set.h"
#include "record/aliases.h"
#include "record/cpython.h"
#include "record/shape.h"

enum {
    DEEPEST_BOXED = 10000, /* what the stack has room for */
    KNOWN = 8              /* keeps a reach of 0 apart from absence in a map */
};

static bool record_object(struct boxing *boxing, struct value object) {
    static struct map reaches;
    struct digest type = map_key_address(cpython_type(object.object));
    size_t reach = map_get_number(&reaches, type);

    if (!reach) {
        struct value answer;

        if (!cpython_call_named("rddfs.worker.callouts", "reach_of", &object, 1, boxing->arena,
                                &answer, boxing->error))
            return false;
        reach = (size_t)answer.integer | KNOWN;
        map_put_number(&reaches, type, reach);
    }
    boxing->reach |= (unsigned)reach & ~(unsigned)KNOWN;
    return true;
}

/* Copies the items only if one of them changes. */
static bool box_items(struct boxing *boxing, struct value *container, size_t count) {
    const struct value *originals = container->items;

    for (size_t i = 0; i < count; i++) {
        struct value item = originals[i];

        if (is_scalar(item))
            continue;
        if (!box_value(boxing, &item))
            return false;
        if (item.kind == originals[i].kind && item.items == originals[i].items)
            continue;
        if (container->items == originals)
            container->items = arena_copy(boxing->arena, originals, count * sizeof *originals);
        container->items[i] = item;
    }
    return true;
}

bool box_by_call(struct boxing *boxing, const char *function, struct value *arguments, size_t count,
                 struct value *value) {
    for (size_t i = 0; i < count; i++)
        if (!box_value(boxing, &arguments[i]))
            return false;
    return cpython_call_named("rddfs.worker.callouts", function, arguments, count, boxing->arena,
                              value, boxing->error) &&
           cpython_box(value, boxing->arena, boxing->error);
}

static void release_object(void *object) {
    cpython_release(object);
}

static void become(struct cell *cell, struct value object) {
    cpython_retain(object.object);
    arena_defer(cell->arena, release_object, object.object);
    cell->state = CELL_OBJECT;
    cell->content = object;
}

/* A new object with a cell's contents, or with none of them. */
static bool make_object(struct boxing *boxing, const struct cell *cell, struct value contents,
                        struct value *object) {
    if (contents.kind == VALUE_SET)
        return set_box(boxing, cell, object);
    if (contents.kind == VALUE_DEQUE)
        return deque_box(boxing, cell, contents, object);
    if (contents.kind == VALUE_SUBDICT)
        return collections_box(boxing, cell, contents, object);
    if (cell->state == CELL_GROUP && cell->origin)
        return box_by_call(boxing, "make_group", (struct value[]){*cell->origin}, 1, object);
    *object = contents;
    return box_value(boxing, object) && cpython_box(object, boxing->arena, boxing->error);
}

/* A cell that holds itself is met again on the way. It then becomes an empty object, to be filled.
 */
static bool box_empty(struct boxing *boxing, struct cell *cell) {
    struct value empty = cell->content, object;

    empty.size = 0;
    if (empty.kind == VALUE_INSTANCE)
        empty.flags = shape_of(empty)->bare->number;
    if (!make_object(boxing, cell, empty, &object))
        return false;
    become(cell, object);
    return true;
}

static bool box_cell(struct boxing *boxing, struct cell *cell, struct value *value) {
    struct value contents = cell_open(*value);

    if (cell->state == CELL_JSON) /* some member is beyond the machine */
        contents = value_items(VALUE_DICT, cell->content.items, cell->content.size / 2);
    else if (is_bail(contents))
        return error_set(boxing->error, EIO, "a text has too many parts to be split");

    aliases.found |= cell->has_left;
    cell->boxing = boxing->made_objects = true;
    if (!make_object(boxing, cell, contents, value))
        return false;
    if (cell->state == CELL_OBJECT)
        return box_by_call(boxing, "fill", (struct value[]){cell->content, *value}, 2, value);
    become(cell, *value);
    return true;
}

static bool box_any_cell(struct boxing *boxing, struct value *value) {
    struct cell *cell = cell_of(*value);

    ASSERT(cell->state != CELL_MOVED); /* it was left in an arena that has been collected */
    if (cell->constant) {
        *value = (struct value){.kind = VALUE_OBJECT, .object = cell->original};
        return record_object(boxing, *value);
    }
    if (cell->state != CELL_OBJECT && !cell->boxing)
        return box_cell(boxing, cell, value);
    if (cell->state != CELL_OBJECT && !box_empty(boxing, cell))
        return false;
    *value = cell->content;
    return record_object(boxing, *value);
}

static bool box_by_kind(struct boxing *boxing, struct value *value) {
    switch (value->kind) {
    case VALUE_INSTANCE:
        if (shape_of(*value)->kind != SHAPE_VALUE && shape_of(*value)->kind != SHAPE_ROW)
            boxing->reach |= REACH_USER;
        /* fallthrough */
    case VALUE_TUPLE:
    case VALUE_LIST:
        return box_items(boxing, value, value->size);
    case VALUE_DICT:
        return box_items(boxing, value, 2 * (size_t)value->size);
    case VALUE_PICKLED:
        return cpython_box(value, boxing->arena, boxing->error) && record_object(boxing, *value);
    case VALUE_OBJECT:
        return record_object(boxing, *value);
    case VALUE_CELL:
        return box_any_cell(boxing, value);
    case VALUE_RAW_JSON:
        value->kind = VALUE_STR;
        value->flags = 0;
        return box_by_call(boxing, "parse_json", value, 1, value);
    case VALUE_MATCH:
        return regex_box(boxing, value);
    case VALUE_RANGE:
    case VALUE_VIEW:
    case VALUE_ITEMS_CURSOR:
    case VALUE_CELL_CURSOR:
    case VALUE_OTHER_CURSOR:
        return cursor_box(boxing, value);
    default:
        return value->kind < VALUE_PRIVATE ||
               error_set(boxing->error, EIO, "the native machine cannot box a value of kind %d",
                         value->kind);
    }
}

bool box_value(struct boxing *boxing, struct value *value) {
    if (is_scalar(*value))
        return true;
    if (boxing->depth == DEEPEST_BOXED)
        return error_set(boxing->error, EIO,
                         "a value is nested more than %d deep; mount with --no-native to allow it",
                         DEEPEST_BOXED);

    boxing->depth++;
    bool ok = box_by_kind(boxing, value);
    boxing->depth--;
    return ok;
}
