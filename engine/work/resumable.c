#include "work/resumable.h"

#include "base/map.h"
#include "record/codec.h"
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

/* The objects in a state that a function could change. */
struct mutables {
    size_t count, pickled;
};

static bool check_kinds(const struct value *state, struct mutables *mutables, struct arena *arena,
                        struct error *error) {
    switch (state->kind) {
    case CASE_SCALAR:
    case VALUE_GROUP:
        return true;
    case VALUE_PICKLED:
        mutables->count++;
        mutables->pickled++;
        return check_pickle(value_slice(*state), arena, error);
    case VALUE_DICT:
    case VALUE_LIST:
    case VALUE_INSTANCE:
        mutables->count++;
        break;
    case VALUE_TUPLE:
        break;
    default:
        return resumable_refuse(error);
    }

    for (size_t i = 0; i < item_count(*state); i++)
        if (!check_kinds(&state->items[i], mutables, arena, error))
            return false;
    return true;
}

static bool has_twins(const struct value *state, struct map *seen, struct buffer *bytes) {
    struct error ignored;

    for (size_t i = 0; i < item_count(*state); i++) {
        const struct value *item = &state->items[i];

        if (has_items(*item) && item->kind != VALUE_TUPLE) {
            bytes->size = 0;
            if (!codec_encode(item, bytes, &ignored) ||
                map_get(seen, digest_of(buffer_slice(bytes))))
                return true;
            map_put(seen, digest_of(buffer_slice(bytes)), seen);
        }
        if (has_twins(item, seen, bytes))
            return true;
    }
    return false;
}

/* Storing makes two objects of one that was reached in two ways, and those two are then equal. A
 * pickle keeps such aliases within itself, but hides what it shares with the rest. */
static bool may_have_had_aliases(const struct value *state, struct mutables mutables) {
    struct map seen = {0};
    struct buffer bytes = {0};
    bool may = mutables.count > 1 && (mutables.pickled || has_twins(state, &seen, &bytes));

    map_release(&seen, NULL);
    buffer_release(&bytes);
    return may;
}

bool resumable_check(const struct value *state, struct arena *arena, struct error *error) {
    struct mutables mutables = {0};

    return check_kinds(state, &mutables, arena, error) &&
           (!may_have_had_aliases(state, mutables) || resumable_refuse(error));
}

bool resumable_check_sum(const struct value *total, struct arena *arena, struct error *error) {
    struct value is_plain;

    return total->kind == VALUE_INT || (cpython_call_named("rddfs.worker.keys", "sums_are_plain",
                                                           NULL, 0, arena, &is_plain, error) &&
                                        (is_plain.integer || resumable_refuse(error)));
}
