/*
 * A look at the bytes of one split, for finding out how much of an earlier result still holds.
 * One thread uses it, briefly: it holds the file open.
 */
#pragma once

#include "reader/split.h"
#include "source/source.h"

struct split_probe {
    struct source *source;
    uint64_t number;
    int fd;
    struct split split;
};

/* Whether the split may be read in ranges, and is large enough for that to be worth it. */
bool split_has_ranges(const struct source *source, uint64_t split);

/* Whether appends to the source's files will leave it as it is. */
bool split_is_settled(const struct source *source, uint64_t split);

/* Stands for the place of a split, or of a neighbour, in its text: under any name, at any length.
 */
struct digest split_place_in_text(const struct source *source, uint64_t split, int neighbour);

bool split_probe_open(struct split_probe *probe, struct source *source, uint64_t split,
                      struct error *error);
void split_probe_close(struct split_probe *probe);

/* Whether its last record is whole, and so stays as it is when more follows. */
bool split_probe_is_closed(const struct split_probe *probe);

/* How far apart marks must be for an append to cost little, however the splits move. */
uint64_t split_probe_spacing(const struct split_probe *probe);

/* Where the first record past `after` starts, given that one starts at `from`. */
bool split_probe_next_record(const struct split_probe *probe, uint64_t from, uint64_t after,
                             uint64_t *found, struct error *error);

/* The key that a split of the same file would have with this range; zero if there can be none. */
struct digest split_probe_key(const struct split_probe *probe, uint64_t begin, uint64_t end);
