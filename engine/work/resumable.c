#include "work/resumable.h"

#include "record/cpython.h"

/* A pickle without either of these opcodes has no set, and need not be looked at in Python. */
#define EMPTY_SET '\x8f'
#define FROZEN_SET '\x91'

static bool check_pickle(struct slice pickle, struct arena *arena, struct error *error) {
    struct value bytes = value_bytes(pickle), holds_set;

    if (!memchr(pickle.data, EMPTY_SET, pickle.size) &&
        !memchr(pickle.data, FROZEN_SET, pickle.size))
        return true;
    return cpython_call_named("rddfs.worker.resuming", "holds_set", &bytes, 1, arena, &holds_set,
                              error) &&
           (!holds_set.integer || resumable_refuse(error));
}

bool resumable_check(const struct value *state, struct arena *arena, struct error *error) {
    size_t items = state->size;

    switch (state->kind) {
    case CASE_SCALAR:
    case VALUE_GROUP:
        return true;
    case VALUE_PICKLED:
        return check_pickle(value_slice(*state), arena, error);
    case VALUE_DICT:
        items *= 2;
        break;
    case VALUE_TUPLE:
    case VALUE_LIST:
    case VALUE_INSTANCE:
        break;
    default:
        return resumable_refuse(error);
    }

    for (size_t i = 0; i < items; i++)
        if (!resumable_check(&state->items[i], arena, error))
            return false;
    return true;
}

bool resumable_check_sum(const struct value *total, struct arena *arena, struct error *error) {
    struct value is_plain;

    return total->kind == VALUE_INT || (cpython_call_named("rddfs.worker.keys", "sums_are_plain",
                                                           NULL, 0, arena, &is_plain, error) &&
                                        (is_plain.integer || resumable_refuse(error)));
}
