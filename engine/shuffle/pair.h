/* Records as keys and values. */
#pragma once

#include "record/host.h"

/* The two items of what `key, value = record` accepts, or NULL with the error that it raises. */
static inline const struct value *pair_items(const struct value *record, struct arena *arena,
                                             struct error *error) {
    if (LIKELY((record->kind == VALUE_TUPLE || record->kind == VALUE_LIST) && record->size == 2))
        return record->items;

    struct object *unpack = host_import("rddfs.keys", "unpack", error);
    struct value pair;
    return unpack && host_call(unpack, record, 1, arena, &pair, error) ? pair.items : NULL;
}
