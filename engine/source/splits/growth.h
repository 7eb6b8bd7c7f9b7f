/* Telling that a split is an earlier one with more records at its end. All of this reads files. */
#pragma once

#include "source/source.h"

/* What a split once was. */
struct split_extent {
    struct digest key;
    uint64_t end;
};

/*
 * Stands for where a split begins in its text: under any name, at any length. Zero if it cannot be
 * read from the middle, or appends will move its start.
 */
struct digest split_start(const struct source *source, uint64_t split);

/* Whether appends may add to it. */
bool split_may_grow(const struct source *source, uint64_t split);

/* Hashes it if need be. */
bool split_measure(struct source *source, uint64_t split, struct split_extent *extent);

/* Whether it holds the same bytes up to where an earlier one ended, and then starts a record. */
bool split_goes_on_from(struct source *source, uint64_t split, struct split_extent earlier);

/* How many lines it has before an offset. */
uint64_t split_lines_before(struct source *source, uint64_t split, uint64_t offset);
