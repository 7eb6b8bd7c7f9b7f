/* The reducer's general case: call the function, and keep what it returns. */
#include "work/reducer.h"

#include "native/types/arithmetic.h"
#include "native/types/compare.h"
#include "record/cpython.h"

enum {
    /* Each merge copies a native list with all its text, where Python copies pointers. */
    LONGEST_NATIVE_LIST = 64,
    DEEPEST_NATIVE_STATE = VALUE_MOST_DEPTH / 2
};

void reducer_init(struct reducer *reducer, struct function *merge) {
    *reducer = (struct reducer){.merge = merge};
    if (merge) {
        reducer->has_shape =
            merge->kernel && merge->lowered && kernel_reducer_shape(merge->kernel, &reducer->shape);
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

static bool is_collection(const struct value *value) {
    return value->kind == VALUE_LIST || value->kind == VALUE_DICT;
}

/* Hands Python the parts of a state that it grows better: long lists, and deep nests. */
static bool box_unwieldy_parts(struct value *state, unsigned depth, struct arena *arena,
                               struct error *error) {
    size_t count = item_count(*state);
    const struct value *borrowed = state->items;

    if (count && (depth == DEEPEST_NATIVE_STATE ||
                  (is_collection(state) && state->size > LONGEST_NATIVE_LIST)))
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

static void hold(struct reducer *reducer, struct value *state) {
    size_t number = kernel_states_add(&reducer->held, *state);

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
    bool ok = function_call(function, arguments, count, &reducer->scratch, &result, error) &&
              box_unwieldy_parts(&result, 0, &reducer->scratch, error);

    if (ok)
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
    hold(reducer, state);
    if (!kernel_states_call(&reducer->held, (size_t)state->integer, false, function->caller,
                            arguments, count, error))
        return false;
    if (is_inline(vector_last(&reducer->held.values))) /* which a shape may update */
        *state = vector_pop(&reducer->held.values);
    return true;
}

bool reducer_call(struct reducer *reducer, struct value *state, const struct value *value,
                  struct error *error) {
    struct function *merge = reducer->merge;
    struct value arguments[] = {*state, *value};

    if (reducer->in_place && !function_prepare(merge, error))
        return false;
    if (!holds_states(reducer))
        return reducer_get(reducer, state, &reducer->scratch, arguments, error) &&
               replace_by_call(reducer, merge, arguments, COUNT_OF(arguments), state, error);
    if (state->kind != STATE_HELD)
        hold(reducer, state);
    return kernel_states_call(&reducer->held, (size_t)state->integer, true, merge->caller, value, 1,
                              error);
}
