/* The names of a CSV file's columns, and telling a row that repeats them. */
#pragma once

#include <limits.h>

#include "base/map.h"
#include "reader/csv/csv_row.h"

/* Zeroed, it is empty. */
struct csv_names {
    VECTOR(struct slice) all;
    VECTOR(struct slice) keys; /* the same, but several blank ones are _c0, _c1 ... by position */
    struct slice repeated;     /* a name that is there twice; otherwise its data is NULL */
    size_t line_size;          /* of a row of them without quotes, if one byte separates them */
    bool initials[UCHAR_MAX + 1];
    struct map known;
    struct arena arena;
};

enum csv_likeness {
    CSV_UNLIKE,
    CSV_SAME_NAMES,
    CSV_REORDERED_NAMES
};

/* Adds wire fields, in `encoding` unless that is NULL. They need not come out as UTF-8. */
bool csv_names_take(struct csv_names *names, struct slice fields, const char *encoding,
                    struct error *error);
void csv_names_release(struct csv_names *names);

static inline bool csv_names_has(const struct csv_names *names, struct slice name) {
    return map_get(&names->known, digest_of(name)) != NULL;
}

enum csv_likeness csv_names_compare(const struct csv_names *names, const struct csv_row *row);
