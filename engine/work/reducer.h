/*
 * Merges values into states, for folds and for tables. Scalars, and tuples of them, are updated in
 * place where the function has a known shape; all else is a call. States are owned values, but for
 * large ones and those of a function that changes them, which stay in the machine until
 * reducer_get() asks.
 */
#pragma once

#include "native/vm/kernel_states.h"
#include "work/function.h"
#include "work/owned_value.h"

enum {
    STATE_HELD = VALUE_CELL /* the kind of a state that is in `held`, under its integer */
};

struct reducer {
    struct function *merge;
    bool has_shape; /* that is not uneven */
    struct reducer_shape shape;
    struct owned_size owned; /* all its states */
    struct arena scratch;
    bool in_place;
    struct kernel_states held;
};

/* Without a function, a state stays as it began. */
void reducer_init(struct reducer *reducer, struct function *merge);

/* Its states must have been dropped, with owned_value_free(). Clearing lets it start again. */
void reducer_clear(struct reducer *reducer);
void reducer_release(struct reducer *reducer);

/* The bytes that its states hold, objects aside. */
static inline size_t reducer_memory(const struct reducer *reducer) {
    return reducer->owned.bytes + reducer->held.arena.size;
}

/* Makes a state of a value. */
void reducer_start(struct reducer *reducer, struct value *state, const struct value *value);

/* What a state is now. That lasts as long as the arena does, and the state is unchanged. */
bool reducer_get(struct reducer *reducer, const struct value *state, struct arena *arena,
                 struct value *value, struct error *error);

/* Makes a state of what a function returns. */
bool reducer_create(struct reducer *reducer, struct function *function,
                    const struct value *arguments, size_t count, struct value *state,
                    struct error *error);

/* reducer_merge() for when no shape applies. */
bool reducer_call(struct reducer *reducer, struct value *state, const struct value *value,
                  struct error *error);

/* Whether `b` takes the place of `a`, given b > a and b < a. Both are false for a tie and a NaN. */
static inline bool reducer_prefers(enum reducer_operation operation, bool greater, bool less) {
    switch (operation) {
    case REDUCER_MAX:
        return greater;
    case REDUCER_MIN:
        return less;
    case REDUCER_MAX_LAST:
        return !less;
    case REDUCER_MIN_LAST:
        return !greater;
    default:
        return operation == REDUCER_LAST;
    }
}

/* Leaves *sum alone unless both are ints and their sum is one. */
static inline bool reducer_add_ints(const struct value *a, const struct value *b, int64_t *sum) {
    int64_t result;

    if (a->kind != VALUE_INT || b->kind != VALUE_INT ||
        __builtin_add_overflow(a->integer, b->integer, &result))
        return false;
    *sum = result;
    return true;
}

/* Such times are ordered as their integers are, and differ in nothing else. */
static inline bool reducer_times_are_alike(const struct value *a, const struct value *b) {
    return value_has(*a, KIND_TIME) && a->kind == b->kind && a->flags == b->flags &&
           a->size == b->size;
}

/* Gives the bits of the result for two ints, floats or times. False leaves the case to a call. */
HOT bool reducer_apply(enum reducer_operation operation, const struct value *a,
                       const struct value *b, int64_t *bits) {
    if ((a->kind == VALUE_INT && b->kind == VALUE_INT) ||
        (operation != REDUCER_ADD && reducer_times_are_alike(a, b))) {
        if (operation == REDUCER_ADD)
            return reducer_add_ints(a, b, bits);

        bool replace = reducer_prefers(operation, b->integer > a->integer, b->integer < a->integer);
        *bits = replace ? b->integer : a->integer;
        return true;
    }
    if (a->kind != VALUE_FLOAT || b->kind != VALUE_FLOAT)
        return false;

    if (operation == REDUCER_ADD)
        *bits = value_float(a->real + b->real).integer;
    else
        *bits = (reducer_prefers(operation, b->real > a->real, b->real < a->real) ? b : a)->integer;
    return true;
}

/* Changes all of the state or none of it. */
HOT bool reducer_update(const struct reducer_shape *shape, struct value *state,
                        const struct value *value) {
    int64_t bits[COUNT_OF(shape->operations)];

    if (shape->fields == 0) {
        if (!reducer_apply(shape->operations[0], state, value, bits))
            return shape->operations[0] == REDUCER_FIRST;
        state->integer = bits[0];
        return true;
    }

    if (state->kind != VALUE_TUPLE || value->kind != VALUE_TUPLE || state->size != shape->fields ||
        value->size != shape->fields)
        return false;
#pragma GCC unroll 2
    for (size_t i = 0; i < shape->fields; i++)
        if (!reducer_apply(shape->operations[i], &state->items[i], &value->items[i], &bits[i]))
            return false;
    for (size_t i = 0; i < shape->fields; i++)
        state->items[i].integer = bits[i];
    return true;
}

/* The same for scalars of any kind, such as Decimals. */
bool reducer_update_scalars(const struct reducer_shape *shape, struct value *state,
                            const struct value *value);

static inline bool reducer_merge(struct reducer *reducer, struct value *state,
                                 const struct value *value, struct error *error) {
    if (LIKELY(reducer->has_shape && (reducer_update(&reducer->shape, state, value) ||
                                      reducer_update_scalars(&reducer->shape, state, value))))
        return true;
    return reducer_call(reducer, state, value, error);
}
