/*
 * Gathers the values of one column, and of the columns beneath it. Its first value that has a
 * coding says what its usual values are. What it makes depends on the values alone, and not on how
 * they were batched.
 */
#pragma once

#include "columns/dictionary.h"

enum {
    BUILDER_BATCH = 64
};

/* What all the builders of a chunk share. */
struct building {
    struct arena arena; /* for the batch in hand */
    struct buffer encoded;
    size_t bytes; /* that they hold */
    bool is_inexact;
    struct error *error;
};

struct column_builder {
    unsigned depth;
    enum coding coding;      /* CODING_INTEGERS for all numbers, and until there is a model */
    struct value model;      /* None while it has no usual values */
    VECTOR(int64_t) cells;   /* for each row: its integer or code, or FIRST_ODD plus a number */
    struct dictionary texts; /* or a dict's layouts */
    struct dictionary odd;
    bool seldom_repeats; /* so its later texts each get a code of their own */

    VECTOR(struct column_builder *) fields;
    struct dictionary keys;
    uint32_t latest_layout;

    size_t misfits;  /* odd values that could have been usual in another column */
    unsigned models; /* that it has tried */

    const struct value *batch[BUILDER_BATCH];
};

#define FIRST_ODD INT64_MIN

static inline bool cell_is_odd(int64_t cell) {
    return cell < FIRST_ODD + (int64_t)2 * CHUNK_MOST_ROWS;
}

struct column_builder *column_builder_new(unsigned depth);
void column_builder_free(struct column_builder *builder);

/* Adds the first `count` values of its batch. */
bool column_builder_add(struct column_builder *builder, size_t count, struct building *building);

/* Whether the model of some column has turned out to suit few of its values. */
bool column_builder_is_misled(const struct column_builder *builder);

/* Empties it. Unless it is to `start_afresh`, the columns keep those models that suited them. */
void column_builder_clear(struct column_builder *builder, bool start_afresh);
