/*
 * What the first rows of a CSV file look like with one separator: which is the header, and how
 * well the others fit under it.
 *
 * A row is taken for a title only on evidence. Without that it stays the header, and the rows that
 * do not fit under it are errors that name skip=.
 */
#pragma once

#include "reader/csv/csv_row.h"

enum {
    CSV_SNIFF_ROWS = 64
};

enum csv_sniff_goal {
    CSV_SNIFF_NO_HEADER,
    CSV_SNIFF_HEADER_FIRST,
    CSV_SNIFF_FIND_HEADER
};

struct csv_sniff {
    struct csv_syntax syntax;
    size_t rows;                  /* that were seen and have content */
    enum csv_row_outcome outcome; /* of the last one tried */
    size_t start, size; /* of the header in the text; without rows, `start` is where it ended */
    size_t first;       /* where the first of those rows starts: before the header, at a title */
    bool may_be_title;  /* the header fits badly, and the row below it is like one */
    size_t columns;
    size_t width;   /* with blank fields at the end: the header's, or more if all rows have more */
    size_t fitting; /* rows of several fields that have no more than there are columns */
    size_t exact;   /* those that have just as many */
    size_t quotes;  /* rows with a quote left in a field, as happens with the wrong separator */
};

/* The text is whole lines. */
void csv_sniff(struct csv_sniff *sniff, struct slice text, struct csv_syntax syntax,
               enum csv_sniff_goal goal);

/* Positive if the first separator is the likelier, and 0 if there is no telling. */
int csv_sniff_compare(const struct csv_sniff *a, const struct csv_sniff *b);
