/* Lets Python unpack a record that is not a native pair. */
#include "shuffle/pair.h"

#include "record/cpython.h"

/* A pair comes back as one object if either of its items is nested too deeply. */
static const struct value *take_items(struct value pair, struct arena *arena, struct error *error) {
    struct value *items = value_sequence(VALUE_TUPLE, 2, arena).items;

    for (int i = 0; i < 2; i++) {
        struct value arguments[] = {pair, value_int(i)};

        if (!cpython_call_named("operator", "getitem", arguments, 2, arena, &items[i], error))
            return NULL;
    }
    return items;
}

const struct value *pair_unpack(const struct value *record, struct arena *arena,
                                struct error *error) {
    struct value pair;

    if (!cpython_call_named("rddfs.worker.keys", "unpack", record, 1, arena, &pair, error))
        return NULL;
    return pair.kind == VALUE_TUPLE ? pair.items : take_items(pair, arena, error);
}
