/* The reducer's general case: call the function, and keep what it returns. */
#include "work/reducer.h"

#include "native/types/arithmetic.h"
#include "native/types/compare.h"
#include "native/types/sequence.h"
#include "native/types/set.h"
#include "native/vm/collector.h"
#include "record/cpython.h"

enum {
    /* Each merge copies an owned state whole, where Python would copy pointers or nothing. */
    MOST_OWNED_ITEMS = 64,
    LONGEST_OWNED_TEXT = 4096,
    DEEPEST_OWNED_STATE = VALUE_MOST_DEPTH / 2
};

void reducer_init(struct reducer *reducer, struct function *merge) {
    *reducer = (struct reducer){.merge = merge};
    if (merge) {
        reducer->has_shape = merge->kernel && merge->lowered &&
                             kernel_reducer_shape(merge->kernel, &reducer->shape) &&
                             !reducer->shape.is_uneven;
        reducer->in_place = merge->kernel && kernel_changes_arguments(merge->kernel);
    } else {
        reducer->has_shape = true;
        reducer->shape.operations[0] = REDUCER_FIRST;
    }
}

void reducer_clear(struct reducer *reducer) {
    kernel_states_release(&reducer->held);
}

void reducer_release(struct reducer *reducer) {
    reducer_clear(reducer);
    arena_release(&reducer->scratch);
}

static struct value apply(enum reducer_operation operation, struct value a, struct value b) {
    if (!is_inline(a) || !is_inline(b))
        return BAIL;
    if (operation == REDUCER_ADD)
        return arithmetic_add(a, b, NULL);
    if (operation == REDUCER_FIRST || operation == REDUCER_LAST)
        return operation == REDUCER_FIRST ? a : b;

    enum order order = compare_order(b, a);
    if (order == ORDER_BAIL)
        return BAIL;
    return reducer_prefers(operation, order == ORDER_GREATER, order == ORDER_LESS) ? b : a;
}

bool reducer_update_scalars(const struct reducer_shape *shape, struct value *state,
                            const struct value *value) {
    struct value results[COUNT_OF(shape->operations)];
    size_t count = MAX(shape->fields, 1);

    if (shape->fields) {
        if (state->kind != VALUE_TUPLE || value->kind != VALUE_TUPLE || state->size != count ||
            value->size != count)
            return false;
        state = state->items;
        value = value->items;
    }
    for (size_t i = 0; i < count; i++) {
        value_store(&results[i], apply(shape->operations[i], state[i], value[i]));
        if (is_bail(results[i]))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        value_store(&state[i], value_load(&results[i]));
    return true;
}

/* Updates a state with the value that an even shape would be given. */
static bool update_unevenly(const struct reducer_shape *shape, struct value *state,
                            const struct value *value) {
    struct value items[COUNT_OF(shape->sources)];
    struct value tuple = {VALUE_TUPLE, .size = (uint32_t)shape->fields, .items = items};
    bool is_alike = value->kind == VALUE_TUPLE && value->size == shape->fields;

    for (size_t i = 0; i < MAX(shape->fields, 1); i++) {
        if (shape->sources[i] == REDUCER_ALIKE && !is_alike)
            return false;
        value_store(&items[i], shape->sources[i] == REDUCER_ONE     ? value_int(1)
                               : shape->sources[i] == REDUCER_WHOLE ? value_load(value)
                                                                    : value->items[i]);
    }

    const struct value *even = shape->fields ? &tuple : items;
    return reducer_update(shape, state, even) || reducer_update_scalars(shape, state, even);
}

static bool is_collection(const struct value *value) {
    return value->kind == VALUE_LIST || value->kind == VALUE_DICT;
}

static bool is_unwieldy(const struct value *state, unsigned depth) {
    size_t count = item_count(*state);

    if (set_is_packed(*state))
        return true;
    if (count && (state->size > MOST_OWNED_ITEMS || depth == DEEPEST_OWNED_STATE))
        return true;
    for (size_t i = 0; i < count; i++)
        if (!is_inline(state->items[i]) && is_unwieldy(&state->items[i], depth + 1))
            return true;
    return value_has(*state, KIND_TEXT) && state->size > LONGEST_OWNED_TEXT;
}

/* Hands Python the parts of a state that it grows better: long lists, and deep nests. */
static bool box_unwieldy_parts(struct value *state, unsigned depth, struct arena *arena,
                               struct error *error) {
    size_t count = item_count(*state);
    const struct value *borrowed = state->items;

    if (count &&
        (depth == DEEPEST_OWNED_STATE || (is_collection(state) && state->size > MOST_OWNED_ITEMS)))
        return cpython_box(state, arena, error);

    for (size_t i = 0; i < count; i++) {
        struct value item = borrowed[i];

        if (item_count(item) == 0)
            continue;
        if (!box_unwieldy_parts(&item, depth + 1, arena, error))
            return false;
        if (item.items == borrowed[i].items)
            continue;
        if (state->items == borrowed)
            state->items = arena_copy(arena, borrowed, count * sizeof *borrowed);
        state->items[i] = item;
    }
    return true;
}

static bool has_scalar_fields(const struct value *value) {
    if (value->kind != VALUE_TUPLE && value->kind != VALUE_INSTANCE)
        return false;
    for (size_t i = 0; i < value->size; i++)
        if (!is_inline(value->items[i]))
            return false;
    return true;
}

/* The result may point into the state. */
static void replace(struct owned_size *owned, struct value *state, struct value result) {
    if (is_inline(*state) && is_inline(result)) {
        *state = result;
    } else if (state->size == result.size && has_scalar_fields(state) &&
               has_scalar_fields(&result)) {
        state->kind = result.kind;
        state->flags = result.flags;
        for (size_t i = 0; i < result.size; i++)
            state->items[i] = result.items[i];
    } else if (state->kind != result.kind || state->size != result.size ||
               state->flags != result.flags || state->items != result.items) {
        owned_value_copy(owned, &result);
        owned_value_free(owned, state);
        *state = result;
    }
}

static bool holds_states(const struct reducer *reducer) {
    return reducer->in_place && reducer->merge->lowered;
}

/* The value may point into the state. */
static void hold(struct reducer *reducer, struct value *state, struct value value) {
    size_t number = kernel_states_add(&reducer->held, value);

    owned_value_free(&reducer->owned, state);
    *state = (struct value){.kind = STATE_HELD, .integer = (int64_t)number};
}

void reducer_start(struct reducer *reducer, struct value *state, const struct value *value) {
    *state = *value;
    if (!is_inline(*state))
        owned_value_copy(&reducer->owned, state);
}

bool reducer_get(struct reducer *reducer, const struct value *state, struct arena *arena,
                 struct value *value, struct error *error) {
    *value = *state;
    return value->kind != STATE_HELD ||
           kernel_states_get(&reducer->held, (size_t)state->integer, arena, value, error);
}

static bool replace_by_call(struct reducer *reducer, struct function *function,
                            const struct value *arguments, size_t count, struct value *state,
                            struct error *error) {
    struct value result;
    bool ok = function_call(function, arguments, count, &reducer->scratch, &result, error);
    bool is_small = ok && (is_inline(result) ||
                           (result.size <= MOST_OWNED_ITEMS && has_scalar_fields(&result)));

    if (ok && !is_small && reducer->merge->lowered && is_unwieldy(&result, 0))
        hold(reducer, state, result);
    else if ((ok = is_small || (ok && box_unwieldy_parts(&result, 0, &reducer->scratch, error))))
        replace(&reducer->owned, state, result);
    arena_reset(&reducer->scratch);
    return ok;
}

bool reducer_create(struct reducer *reducer, struct function *function,
                    const struct value *arguments, size_t count, struct value *state,
                    struct error *error) {
    if (!function_prepare(function, error))
        return false;
    if (!holds_states(reducer) || !function->lowered)
        return replace_by_call(reducer, function, arguments, count, state, error);
    hold(reducer, state, *state);
    if (!kernel_states_call(&reducer->held, (size_t)state->integer, false, function->caller,
                            arguments, count, error))
        return false;
    if (is_inline(vector_last(&reducer->held.values))) /* which a shape may update */
        *state = vector_pop(&reducer->held.values);
    return true;
}

/* Nothing else refers to a state, so a + b for two lists need not copy the first. */
static bool extend_held(struct reducer *reducer, size_t number, struct value value) {
    struct value list = reducer->held.values.items[number];
    struct arena *arena = &reducer->held.arena;

    return reducer->has_shape && reducer->shape.fields == 0 &&
           reducer->shape.operations[0] == REDUCER_ADD && value.kind == VALUE_LIST &&
           cell_to_change(list, CELL_LIST) &&
           !is_bail(sequence_extend(list, cell_adopt(collector_keep(value, arena), arena)));
}

bool reducer_call(struct reducer *reducer, struct value *state, const struct value *value,
                  struct error *error) {
    struct function *merge = reducer->merge;
    struct value arguments[] = {*state, *value};

    if (reducer->shape.is_uneven && update_unevenly(&reducer->shape, state, value))
        return true;
    if (state->kind == STATE_HELD && extend_held(reducer, (size_t)state->integer, *value))
        return true;
    if ((reducer->in_place || state->kind == STATE_HELD) && !function_prepare(merge, error))
        return false;
    if (!holds_states(reducer) && !(state->kind == STATE_HELD && merge->lowered))
        return reducer_get(reducer, state, &reducer->scratch, arguments, error) &&
               replace_by_call(reducer, merge, arguments, COUNT_OF(arguments), state, error);
    if (state->kind != STATE_HELD)
        hold(reducer, state, *state);
    return kernel_states_call(&reducer->held, (size_t)state->integer, true, merge->caller, value, 1,
                              error);
}
