/*
 * Rows that Python's csv module reads without complaint, though probably not as they were meant.
 * Each doubt names the option that settles it, and is not raised once that option is given.
 */
#pragma once

#include "reader/csv/csv_row.h"
#include "reader/source_options.h"

struct csv_doubt {
    const char *reason; /* NULL if there is none */
    bool fatal;         /* otherwise Python's reading is the likelier, and stands with a warning */
};

/* `text` is the whole row, and `columns` the header's, or 0 if there is none. */
struct csv_doubt csv_doubt_about(const struct csv_row *row, struct slice text, size_t columns,
                                 const struct csv_syntax *syntax,
                                 const struct source_options *options);
