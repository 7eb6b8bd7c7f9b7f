/* Finding where the next record starts in a plain file. */
#pragma once

#include "reader/split.h"

struct boundary_search {
    int fd;
    const char *name;
    uint64_t size;  /* of the file: what is found if no record follows */
    uint64_t after; /* the record wanted is the first to start past this offset */
};

bool boundary_of_line(const struct boundary_search *search, uint64_t *found, struct error *error);

/* For records that end with `ending`. */
bool boundary_of_record(const struct boundary_search *search, struct slice ending, uint64_t *found,
                        struct error *error);

/* Follows a CSV file's quotes, starting at the row at offset `from`. */
bool boundary_of_row(const struct boundary_search *search, uint64_t from,
                     const struct csv_syntax *syntax, bool skips_bad_lines, uint64_t *found,
                     struct error *error);

/* Whichever of those a split's format needs. Only for CSV does it matter where that begins. */
bool boundary_of_split(const struct boundary_search *search, const struct split *split,
                       uint64_t *found, struct error *error);

/*
 * These find where the last whole record ends instead, given that a record starts at `after`, which
 * is the answer if there is none. An empty `ending` stands for the ends of lines. For rows, the
 * search's size must be at one of those.
 */
bool boundary_of_last_record(const struct boundary_search *search, struct slice ending,
                             uint64_t *found, struct error *error);
bool boundary_of_last_row(const struct boundary_search *search, const struct csv_syntax *syntax,
                          bool skips_bad_lines, uint64_t *found, struct error *error);
