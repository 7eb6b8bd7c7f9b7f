/* Values that outlive their batch: each is one allocation, and holds its objects and groups. */
#pragma once

#include "record/stream.h"

/* Whether a value is all in its own sixteen bytes, so that keeping it is assigning it. */
static inline bool value_is_scalar(const struct value *value) {
    return value->kind <= VALUE_DECIMAL;
}

static inline bool value_has_items(const struct value *value) {
    return value->kind >= VALUE_TUPLE && value->kind <= VALUE_INSTANCE;
}

static inline size_t value_item_count(const struct value *value) {
    if (!value_has_items(value))
        return 0;
    return value->kind == VALUE_DICT ? 2 * (size_t)value->size : value->size;
}

/* What a set of owned values holds. */
struct owned_size {
    size_t bytes;
    size_t objects; /* whose own size is not in `bytes` */
};

/* Makes *value a deep copy of itself. */
void owned_value_copy(struct owned_size *owned, struct value *value);

/* Frees such a copy, and leaves None. */
void owned_value_free(struct owned_size *owned, struct value *value);
