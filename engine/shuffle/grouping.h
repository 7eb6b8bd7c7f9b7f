/* For groups and joins: pairs are dealt out as they are, and come back arranged by key. */
#pragma once

#include "shuffle/portion.h"
#include "shuffle/shuffle_entry.h"

bool grouping_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                      struct error *error);

/* A portion in memory. Zeroed, it is ready to be loaded, any number of times. */
struct grouping {
    struct table table; /* its rows are the keys */
    size_t side_count;
    struct entry_reader *readers;

    struct buffer numbers, arrived; /* each entry's row and value, as they were read */
    struct buffer arranged;         /* the values by row, then by side, then as they were read */
    struct buffer starts;           /* of each row's sides in `arranged`, and the end */
};

bool grouping_load(struct grouping *grouping, const struct span *sides, size_t side_count,
                   struct error *error);
void grouping_release(struct grouping *grouping);

/* One key's values on one side, each for entry_decode_value(). */
struct stored_values {
    const struct slice *items;
    size_t count;
};

static inline struct stored_values grouping_values(const struct grouping *grouping, size_t row,
                                                   size_t side) {
    const uint32_t *start =
        (const uint32_t *)grouping->starts.data + row * grouping->side_count + side;

    return (struct stored_values){(const struct slice *)grouping->arranged.data + start[0],
                                  start[1] - start[0]};
}
