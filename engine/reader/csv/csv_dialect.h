/* How a CSV file is laid out: its separator, its header, and where its data starts. */
#pragma once

#include "reader/csv/csv_row.h"
#include "reader/source_options.h"
#include "reader/text/line_window.h"

struct csv_dialect {
    char *separator;
    struct buffer names; /* as wire fields: the header's, but for blank ones over no data */
    bool has_directives; /* it is a W3C log, where a line that starts with # is no row */
    bool is_spaced;      /* a space follows every separator in its first rows */
    uint64_t width;      /* the most fields that a row may have, blank ones at its end included */
    uint64_t header_line;
    uint64_t title_line; /* the first of those above the header that were taken for titles, or 0 */
    uint64_t lines;      /* above the data */
};

/*
 * Works out from a file's first rows what the options leave open, and moves the window to the data.
 * The text may be in any encoding in which no other character holds an ASCII byte.
 */
bool csv_dialect_find(struct csv_dialect *dialect, struct line_window *window,
                      const struct source_options *options, struct error *error);
void csv_dialect_release(struct csv_dialect *dialect);

/* Borrows from both. */
struct csv_syntax csv_dialect_syntax(const struct csv_dialect *dialect,
                                     const struct source_options *options);

/* Stands for all that the rows of a split depend on. Only the first passes over any lines. */
struct digest csv_dialect_digest(const struct csv_dialect *dialect, bool first_split);

void csv_dialect_put(const struct csv_dialect *dialect, struct buffer *out);
void csv_dialect_take(struct csv_dialect *dialect, struct wire *in);
