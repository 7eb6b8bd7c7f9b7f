/* One row of CSV, by the rules of Python's csv module. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

enum {
    CSV_ROW_MOST_FIELDS = 1000 * 1000
};

struct csv_syntax {
    struct slice separator;
    char quote, escape;   /* 0 for none */
    struct slice comment; /* what such a line starts with; empty for none */
    bool is_spaced;       /* spaces after a separator are no part of the next field */
};

/* Zeroed, a row is ready to be parsed into, as often as needed. A comment has no fields. */
struct csv_row {
    VECTOR(struct slice) fields; /* in the text, or in the arena if they had to be unescaped */
    size_t size;                 /* in bytes, with its line end */
    size_t extent;               /* how many fields there are without the blank ones at the end */
    const char *inner_quote;     /* a closing quote that more of its field follows, or NULL */
};

enum csv_row_outcome {
    CSV_ROW_WHOLE,
    CSV_ROW_OPEN,      /* the text ends inside quotes */
    CSV_ROW_MISQUOTED, /* text follows the closing quote of a field that spans lines */
    CSV_ROW_TOO_WIDE
};

/* Parses the first row of some text that ends with a line end. */
enum csv_row_outcome csv_row_parse(struct csv_row *row, struct slice text,
                                   const struct csv_syntax *syntax, struct arena *arena);
void csv_row_release(struct csv_row *row);

/* Starts the error for any outcome but CSV_ROW_WHOLE. */
void csv_row_explain(enum csv_row_outcome outcome, struct error *error);

static inline bool csv_row_field_is_blank(struct slice field) {
    for (size_t i = 0; i < field.size; i++)
        if (field.data[i] != ' ' && field.data[i] != '\t')
            return false;
    return true;
}
