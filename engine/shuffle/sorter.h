/* A stable sort of keys in memory. */
#pragma once

#include "record/stream.h"

struct sort_item {
    uint64_t word; /* the sorter's own */
    uint64_t index;
};

/* `items` has room for twice `count`. The first half ends up with the keys' indexes, in order. */
bool sorter_sort(const struct value *keys, size_t count, bool descending, struct sort_item *items,
                 struct error *error);
