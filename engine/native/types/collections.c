#include "native/types/collections.h"

#include "native/types/cursor.h"
#include "native/types/mapping.h"

static struct value subdict_new(enum subdict flavour, struct arena *arena) {
    return cell_new(CELL_DICT, (struct value){.kind = VALUE_SUBDICT, .flags = flavour}, arena);
}

/* Of what a display or an empty call makes, in which nothing is shared. */
static struct value copy_default(struct value value, struct arena *arena) {
    struct value contents = cell_open(value);

    if (is_scalar(contents))
        return contents;
    if (!is_sequence(contents) && !mapping_has_entries(contents) && contents.kind != VALUE_SET)
        return BAIL;

    size_t count = is_sequence(contents) ? contents.size : 2 * (size_t)contents.size;
    struct value *items = items_new(count, arena);
    for (size_t i = 0; i < count; i++) {
        items[i] = copy_default(contents.items[i], arena);
        if (is_bail(items[i]))
            return BAIL;
    }
    contents.items = items;
    if (value.kind != VALUE_CELL)
        return contents;

    struct value copy = cell_new(cell_of(value)->state, contents, arena);
    cell_of(copy)->origin = cell_of(value)->origin;
    return copy;
}

struct value collections_missing(struct value subdict, struct value key) {
    struct cell *cell = cell_of(subdict);

    ASSERT(cell->state == CELL_DICT && cell->content.kind == VALUE_SUBDICT);
    if (cell->content.flags != SUBDICT_DEFAULT)
        return cell->content.flags == SUBDICT_COUNTER ? value_int(0) : BAIL;

    struct value value = copy_default(cell->origin->items[MAPPING_EXAMPLE], cell->arena);
    return !is_bail(value) && mapping_put(cell, key, value) ? value : BAIL;
}

bool collections_count_one(struct cell *counter, struct value key) {
    struct value *count = mapping_place(counter, key, value_int(0));

    if (!count || count->kind != VALUE_INT || count->integer == INT64_MAX)
        return false;
    count->integer++;
    return true;
}

/* Takes back the counts of so many keys, and the keys that were new with them. */
static void uncount(struct cell *counter, struct value source, size_t count, uint32_t size) {
    struct value cursor = cursor_new(source, counter->arena);

    while (count--)
        mapping_place(counter, cursor_next(&cursor), NONE)->integer--;
    mapping_truncate(counter, size);
}

bool collections_count(struct cell *counter, struct value source) {
    uint32_t size = counter->content.size;
    size_t count = 0;

    if (mapping_has_entries(cell_open(source)))
        return false;
    /* It may be a view of the counter itself, and a group may fail when it is read again. */
    if (source.kind == VALUE_VIEW || source.kind == VALUE_GROUP)
        source = cursor_collect(source, counter->arena);

    struct value cursor = cursor_new(source, counter->arena);
    for (struct value key; (key = cursor_next(&cursor)).kind != VALUE_END; count++) {
        if (is_bail(key) || !collections_count_one(counter, key)) {
            uncount(counter, source, count, size);
            return false;
        }
    }
    return true;
}

bool collections_box(struct boxing *boxing, const struct cell *cell, struct value contents,
                     struct value *object) {
    struct value arguments[] = {value_items(VALUE_DICT, contents.items, contents.size), NONE};

    if (contents.flags == SUBDICT_COUNTER)
        return box_by_call(boxing, "make_counter", arguments, 1, object);
    arguments[1] = cell->origin->items[MAPPING_FACTORY];
    return box_by_call(boxing, "make_defaultdict", arguments, 2, object);
}

/* Counter(iterable) */
static struct value counter(const struct call *call) {
    struct value result = subdict_new(SUBDICT_COUNTER, call->arena);

    return collections_count(cell_of(result), call->arguments[0]) ? result : BAIL;
}

static struct value default_dict(const struct call *call) {
    struct value result = subdict_new(SUBDICT_DEFAULT, call->arena);

    mapping_set_origin(cell_of(result), call->arguments[0], call->arguments[1], NONE);
    return result;
}

/* A Counter's counts, if they are all ints, as the keys to sort its items by. */
static struct value counts(const struct call *call) {
    struct value entries = call->arguments[0];

    if (entries.kind != VALUE_SUBDICT || entries.flags != SUBDICT_COUNTER)
        return BAIL;

    struct value result = value_sequence(VALUE_TUPLE, entries.size, call->arena);
    for (size_t i = 0; i < entries.size; i++) {
        result.items[i] = entries.items[2 * i + 1];
        if (result.items[i].kind != VALUE_INT)
            return BAIL;
    }
    return result;
}

const struct primitive collections_primitives[] = {
    {"counter", ".", counter, 0},
    {"defaultdict", "..", default_dict, 0},
    {"counts", "v", counts, 0},
    {0},
};
