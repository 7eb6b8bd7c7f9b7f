#include "native/types/instance.h"

#include "native/types/text.h"

static uint32_t cached(struct value instance, unsigned found) {
    return (instance.flags + 1U) << CACHE_SHIFT | found;
}

/* A Row's fields do not hide its methods. */
static bool is_row_method(struct value name) {
    struct slice text = value_slice(name);

    return slice_equal(text, slice_of("count")) || slice_equal(text, slice_of("index")) ||
           slice_equal(text, slice_of("asDict")) || (text.size && text.data[0] == '_');
}

struct value instance_find_field(struct value opened, struct value name, uint32_t *cache) {
    if (opened.kind != VALUE_INSTANCE)
        return BAIL;

    const struct shape *shape = shape_of(opened);
    int place = shape_find(shape, name);
    if (place < 0 || place > UINT16_MAX || shape->kind == SHAPE_VALUE ||
        (shape->kind == SHAPE_ROW && is_row_method(name)))
        return BAIL;
    *cache = cached(opened, (unsigned)place);
    return opened.items[place];
}

bool instance_is_class(struct value owner, int64_t bare, struct value name, uint32_t *cache) {
    /* A lazy list or dict is not one, and should stay lazy. */
    if (owner.kind == VALUE_CELL && cell_of(owner)->state != CELL_INSTANCE &&
        cell_of(owner)->state != CELL_EXTERNAL)
        return false;

    owner = cell_open(owner);
    if (owner.kind != VALUE_INSTANCE)
        return false;
    if (!instance_is_cached(owner, *cache)) {
        const struct shape *shape = shape_of(owner);

        *cache = cached(owner, shape->bare->number == bare && shape_find(shape, name) < 0);
    }
    return *cache & 1;
}

struct value instance_put_field(struct value owner, struct value name, struct value value,
                                uint32_t *cache) {
    struct cell *cell = cell_to_change(owner, CELL_INSTANCE);
    if (!cell)
        return BAIL;

    struct value *instance = &cell->content;
    if (!instance_is_cached(*instance, *cache)) {
        int place = shape_find(shape_of(*instance), name);
        if (place >= 0) {
            instance->items[place] = value;
            return NONE;
        }

        const struct shape *extended = shape_extend(shape_of(*instance), name);
        if (!extended)
            return BAIL;
        *cache = cached(*instance, extended->number);
    }
    if (!cell_append(cell, value))
        return BAIL;
    instance->flags = (uint16_t)*cache;
    return NONE;
}

struct value instance_item(struct value row, struct value name) {
    int place = shape_of(row)->kind == SHAPE_ROW ? shape_find(shape_of(row), name) : -1;

    return place < 0 ? BAIL : row.items[place];
}

/* The number of its shape, and then its fields. */
static struct value build(const struct call *call) {
    const struct shape *shape = shapes[call->arguments[0].integer];
    struct value instance = value_instance(shape, call->arena);

    if (instance.size != call->count - 1)
        return BAIL;
    for (size_t i = 0; i < instance.size; i++)
        value_store(&instance.items[i], value_load(&call->arguments[i + 1]));
    return shape->kind == SHAPE_OBJECT ? cell_new(CELL_INSTANCE, instance, call->arena) : instance;
}

/* owner.name = value, where it has that field already. */
static struct value set_field(const struct call *call) {
    struct cell *cell = cell_to_change(call->arguments[0], CELL_INSTANCE);
    int place = cell ? shape_find(shape_of(cell->content), call->arguments[1]) : -1;

    if (place < 0)
        return BAIL;
    cell->content.items[place] = call->arguments[2];
    return NONE;
}

/* Its fields as a new dict, if its shape is of the kind that is the variant. */
static struct value as_dict(const struct call *call) {
    struct value instance = call->arguments[0];

    if (instance.kind != VALUE_INSTANCE || (int)shape_of(instance)->kind != call->variant ||
        shape_of(instance)->repeats_a_name || shape_is_struct(shape_of(instance)))
        return BAIL;

    struct value *pairs = items_new(2 * (size_t)instance.size, call->arena);
    for (size_t i = 0; i < instance.size; i++) {
        pairs[2 * i] = shape_of(instance)->names[i];
        pairs[2 * i + 1] = instance.items[i];
    }
    return cell_new(CELL_DICT, value_items(VALUE_DICT, pairs, instance.size), call->arena);
}

/* A named tuple, and then names and values for some of its fields. */
static struct value replace(const struct call *call) {
    struct value instance = call->arguments[0];

    if (instance.kind != VALUE_INSTANCE || shape_of(instance)->kind != SHAPE_TUPLE ||
        shape_is_struct(shape_of(instance)))
        return BAIL;
    instance.items = arena_copy(call->arena, instance.items, instance.size * sizeof instance);
    for (size_t i = 1; i + 1 < call->count; i += 2) {
        int place = shape_find(shape_of(instance), call->arguments[i]);

        if (place < 0)
            return BAIL;
        instance.items[place] = call->arguments[i + 1];
    }
    return instance;
}

/* Row(**dict), given the number of the shape of a Row without fields. */
static struct value row_from_dict(const struct call *call) {
    struct slice bare = shapes[call->arguments[0].integer]->description;
    struct value dict = call->arguments[1];
    struct writer description = {.arena = call->arena};

    if (dict.kind != VALUE_DICT || dict.size == 0)
        return BAIL;
    writer_put(&description, bare);
    for (size_t i = 0; i < dict.size; i++) {
        struct value name = dict.items[2 * i];

        if (name.kind != VALUE_STR || memchr(name.text, '\0', name.size))
            return BAIL;
        writer_put(&description, (struct slice){"", 1});
        writer_put(&description, value_slice(name));
    }

    /* Names that vary with the record must not fill the table of shapes. CPython bounds them. */
    const struct shape *shape = shape_lookup((struct slice){description.text, description.size});
    if (!shape || description.failed)
        return BAIL;

    struct value row = value_instance(shape, call->arena);
    for (size_t i = 0; i < row.size; i++)
        row.items[i] = dict.items[2 * i + 1];
    return row;
}

/* Fails for None, which has no method that a script would call. */
static struct value not_none(const struct call *call) {
    return call->arguments[0].kind == VALUE_NONE ? RAISE(ATTRIBUTE_ERROR) : NONE;
}

const struct primitive instance_primitives[] = {
    {"build_instance", "i.*", build, 0},
    {"set_field", ".s.", set_field, 0},
    {"tuple_as_dict", ".", as_dict, SHAPE_TUPLE},
    {"row_as_dict", ".", as_dict, SHAPE_ROW},
    {"replace_fields", "..*", replace, 0},
    {"row_from_dict", "iv", row_from_dict, 0},
    {"not_none", ".", not_none, 0},
    {0},
};
