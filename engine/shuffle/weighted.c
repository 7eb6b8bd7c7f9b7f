#include "shuffle/weighted.h"

#include <math.h>

#include "native/types/cell.h"
#include "work/reducer.h"

_Static_assert(TALLY_MOST_FIELDS == COUNT_OF((struct reducer_shape){0}.operations),
               "any field may be a measure");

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

static size_t field_count(const struct weighted *weighted) {
    return MAX(weighted->shape->fields, 1);
}

static struct value *fields_of(const struct weighted *weighted, struct value *value) {
    return weighted->shape->fields ? value->items : value;
}

/* Whether its fields are of the model's kinds, and in the machine's range. */
static bool is_like(const struct weighted *weighted, struct value value, struct value model,
                    int64_t largest) {
    size_t fields = weighted->shape->fields;

    if (fields && (value.kind != VALUE_TUPLE || value.size != fields))
        return false;
    for (size_t i = 0; i < field_count(weighted); i++) {
        struct value field = fields_of(weighted, &value)[i], like = fields_of(weighted, &model)[i];

        if (field.kind != like.kind ||
            (field.kind == VALUE_INT && (field.integer > largest || field.integer < -largest)) ||
            (value_has(field, KIND_TIME) && (field.flags != like.flags || field.size != like.size)))
            return false;
    }
    return true;
}

/* Whether it shows in which order this is compared with others. */
static bool shows_order(double real) {
    return isnan(real) || (!real && signbit(real));
}

/* Makes a field stand for its count. A measure that is added gives way to what adds nothing. */
static bool weigh(struct value *field, enum reducer_operation operation, uint32_t count,
                  bool is_measure) {
    if (operation == REDUCER_ADD && field->kind == VALUE_INT) {
        field->integer *= is_measure ? 0 : count;
        return true;
    }
    if (operation == REDUCER_ADD) {
        *field = field->kind == VALUE_FLOAT && is_measure ? value_float(-0.0) : BAIL;
        return !is_bail(*field);
    }
    if (field->kind == VALUE_FLOAT && shows_order(field->real))
        return false;
    return operation != REDUCER_LAST &&
           (field->kind == VALUE_INT || field->kind == VALUE_FLOAT || value_has(*field, KIND_TIME));
}

static bool weigh_pair(struct weighted *weighted, size_t number, struct value *pair) {
    const struct tallied *tallied = weighted->tallied;
    struct arena *arena = &weighted->arena;

    if (!is_pair(*pair) ||
        !is_like(weighted, pair->items[1], tallied->distinct.records[0].items[1], LARGEST_VALUE))
        return false;

    struct value value = pair->items[1];
    if (weighted->shape->fields)
        value.items = arena_copy(arena, value.items, value.size * sizeof value);
    for (size_t i = 0; i < field_count(weighted); i++)
        if (!weigh(&fields_of(weighted, &value)[i], weighted->shape->operations[i],
                   tallied->counts[number],
                   tallied->groups[number] != NO_GROUP && tallied->measures.fields[i]))
            return false;
    *pair = value_pair(pair->items[0], value, arena);
    return true;
}

/* The first value, which all the others and the states are to be like. */
static struct value *model_of(const struct weighted *weighted) {
    return &weighted->batch.records[0].items[1];
}

static bool can_merge(const int64_t *field, size_t count, enum value_kind kind, bool adds) {
    uint64_t excess = 0;

    for (size_t i = 0; kind == VALUE_FLOAT && !adds && i < count; i++)
        if (shows_order((struct value){.integer = field[i]}.real))
            return false;
    for (size_t i = 0; kind == VALUE_INT && i < count; i++)
        excess |= (uint64_t)field[i] + (uint64_t)LARGEST_VALUE;
    return excess < 2 * (uint64_t)LARGEST_VALUE;
}

static bool can_merge_measures(const struct weighted *weighted) {
    const struct measures *measures = &weighted->tallied->measures;

    for (size_t i = 0; measures->count && i < field_count(weighted); i++)
        if (measures->fields[i] && !can_merge(measures->fields[i], measures->count,
                                              fields_of(weighted, model_of(weighted))[i].kind,
                                              weighted->shape->operations[i] == REDUCER_ADD))
            return false;
    return true;
}

bool weighted_make(struct weighted *weighted, const struct tallied *tallied,
                   const struct reducer_shape *shape) {
    const struct batch *distinct = &tallied->distinct;
    struct value *records = items_new(distinct->count, &weighted->arena);

    weighted->batch = (struct batch){records, distinct->count};
    weighted->tallied = tallied;
    weighted->shape = shape;
    for (size_t i = 0; i < distinct->count; i++) {
        records[i] = distinct->records[i];
        if (!is_plain_key(records[i], &weighted->most_memory) ||
            (shape && !weigh_pair(weighted, i, &records[i])))
            return false;

        weighted->total += tallied->counts[i];
        weighted->most_memory += ROW_MEMORY;
    }
    return !shape || can_merge_measures(weighted);
}

bool weighted_suits_states(const struct weighted *weighted, const struct table *table) {
    if (!weighted->shape || !weighted->batch.count)
        return true;
    if (table->count > STATES_PER_RECORD * weighted->total)
        return false;
    for (size_t i = 0; i < table->count; i++)
        if (!is_like(weighted, table->rows[i].value, *model_of(weighted), LARGEST_STATE))
            return false;
    return true;
}

HOT void merge_as(enum reducer_operation operation, enum value_kind kind,
                  const struct measures *measures, const int64_t *field,
                  struct value *const *states) {
    for (size_t i = 0, count = measures->count; i < count; i++) {
        int64_t *state = &states[measures->groups[i]]->integer;

        reducer_apply(operation, &(struct value){kind, .integer = *state},
                      &(struct value){kind, .integer = field[i]}, state);
    }
}

/* Times are ordered as their integers are. Sums get loops of their own. */
static void merge_field(enum reducer_operation operation, bool is_float,
                        const struct measures *measures, const int64_t *field,
                        struct value *const *states) {
    if (operation == REDUCER_ADD && is_float)
        merge_as(REDUCER_ADD, VALUE_FLOAT, measures, field, states);
    else if (operation == REDUCER_ADD)
        merge_as(REDUCER_ADD, VALUE_INT, measures, field, states);
    else if (operation != REDUCER_FIRST)
        merge_as(operation, is_float ? VALUE_FLOAT : VALUE_INT, measures, field, states);
}

void weighted_merge_measures(struct weighted *weighted, struct table *table,
                             const uint32_t *numbers) {
    const struct tallied *tallied = weighted->tallied;
    const struct measures *measures = &tallied->measures;

    if (!measures->count)
        return;

    struct value **states =
        arena_allocate(&weighted->arena, measures->group_count * sizeof(struct value *));
    for (size_t field = 0; field < field_count(weighted); field++) {
        if (!measures->fields[field])
            continue;
        for (size_t i = 0; i < tallied->distinct.count; i++)
            if (tallied->groups[i] != NO_GROUP)
                states[tallied->groups[i]] =
                    &fields_of(weighted, &table->rows[numbers[i]].value)[field];
        merge_field(weighted->shape->operations[field],
                    fields_of(weighted, model_of(weighted))[field].kind == VALUE_FLOAT, measures,
                    measures->fields[field], states);
    }
}
