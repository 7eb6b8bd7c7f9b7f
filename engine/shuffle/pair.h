/* Records as keys and values. */
#pragma once

#include "record/shape.h"
#include "record/stream.h"

const struct value *pair_unpack(const struct value *record, struct arena *arena,
                                struct error *error);

/* The two items of what `key, value = record` accepts, or NULL with the error that it raises. */
static inline const struct value *pair_items(const struct value *record, struct arena *arena,
                                             struct error *error) {
    if (LIKELY((value_is_tuple(*record) || record->kind == VALUE_LIST) && record->size == 2))
        return record->items;
    return pair_unpack(record, arena, error);
}
