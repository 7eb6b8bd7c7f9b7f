/* How a CSV file is laid out: its separator, its header, and where its data starts. */
#pragma once

#include "reader/line_window.h"
#include "reader/source_options.h"

struct csv_dialect {
    char *separator;
    struct buffer header; /* the row as it is in the file; empty if there is none */
    uint64_t columns;     /* the header's, without those at its end that have no name or data */
    uint64_t header_line;
    uint64_t lines; /* above the data */
};

/*
 * Works out from a file's first rows what the options leave open, and moves the window to the data.
 * The text may be in any encoding in which no other character holds an ASCII byte.
 */
bool csv_dialect_find(struct csv_dialect *dialect, struct line_window *window,
                      const struct source_options *options, struct error *error);
void csv_dialect_release(struct csv_dialect *dialect);

void csv_dialect_put(const struct csv_dialect *dialect, struct buffer *out);
void csv_dialect_take(struct csv_dialect *dialect, struct wire *in);
