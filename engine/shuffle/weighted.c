#include "shuffle/weighted.h"

#include <math.h>

#include "native/types/cell.h"

/* A tally's counts add up to less than 2**20, so no sum of these can overflow. */
static const int64_t LARGEST_VALUE = INT64_C(1) << 40, LARGEST_STATE = INT64_C(1) << 62;

enum {
    ROW_MEMORY = 256, /* more than a table's row takes, and than any one value without its text */
    STATES_PER_RECORD = 8 /* that are worth looking at */
};

/* Whether it hashes without Python, and equals itself. Adds what it may take, twice over. */
static bool is_plain_key(struct value key, uint64_t *memory) {
    *memory += 4 * sizeof key + (value_has(key, KIND_TEXT) ? 2 * (uint64_t)key.size : 0);
    if (key.kind != VALUE_TUPLE)
        return is_scalar(key) && !(key.kind == VALUE_FLOAT && isnan(key.real));
    for (size_t i = 0; i < key.size; i++)
        if (!is_plain_key(key.items[i], memory))
            return false;
    return true;
}

static bool is_of_ints(const struct value *value, size_t fields, int64_t largest) {
    if (fields && (value->kind != VALUE_TUPLE || value->size != fields))
        return false;
    for (size_t i = 0; i < MAX(fields, 1); i++) {
        const struct value *item = fields ? &value->items[i] : value;

        if (item->kind != VALUE_INT || item->integer > largest || item->integer < -largest)
            return false;
    }
    return true;
}

static struct value multiply(struct value value, uint32_t count, const struct reducer_shape *shape,
                             struct arena *arena) {
    struct value *items = &value;

    if (shape->fields)
        items = value.items = arena_copy(arena, value.items, shape->fields * sizeof value);
    for (size_t i = 0; i < MAX(shape->fields, 1); i++)
        if (shape->operations[i] == REDUCER_ADD)
            items[i].integer *= count;
    return value;
}

bool weighted_make(struct weighted *weighted, const struct batch *distinct, const uint32_t *counts,
                   const struct reducer_shape *shape) {
    struct value *records = items_new(distinct->count, &weighted->arena);

    weighted->batch = (struct batch){records, distinct->count};
    weighted->fields = shape ? shape->fields : 0;
    for (size_t i = 0; shape && i < MAX(shape->fields, 1); i++)
        if (shape->operations[i] == REDUCER_LAST)
            return false;

    for (size_t i = 0; i < distinct->count; i++) {
        struct value record = distinct->records[i];

        if (shape &&
            !(is_pair(record) && is_of_ints(&record.items[1], shape->fields, LARGEST_VALUE)))
            return false;
        if (!is_plain_key(record, &weighted->most_memory))
            return false;

        weighted->total += counts[i];
        weighted->most_memory += ROW_MEMORY;
        records[i] = shape
                         ? value_pair(record.items[0],
                                      multiply(record.items[1], counts[i], shape, &weighted->arena),
                                      &weighted->arena)
                         : record;
    }
    return true;
}

bool weighted_suits_states(const struct weighted *weighted, const struct table *table) {
    if (table->count > STATES_PER_RECORD * weighted->total)
        return false;
    for (size_t i = 0; i < table->count; i++)
        if (!is_of_ints(&table->rows[i].value, weighted->fields, LARGEST_STATE))
            return false;
    return true;
}
