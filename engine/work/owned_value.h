/* Values that outlive their batch: each is one allocation, and holds its objects and groups. */
#pragma once

#include "record/stream.h"

/* What a set of owned values holds. */
struct owned_size {
    size_t bytes;
    size_t objects; /* whose own size is not in `bytes` */
};

/* Makes *value a deep copy of itself. */
void owned_value_copy(struct owned_size *owned, struct value *value);

/* Frees such a copy, and leaves None. */
void owned_value_free(struct owned_size *owned, struct value *value);
