/*
 * What the first rows of a CSV file look like with one separator: which is the header, and how
 * well the others fit under it.
 *
 * A row is taken for a title only on evidence. Without that it stays the header, and the rows that
 * do not fit under it are errors that name skip=.
 */
#pragma once

#include "reader/csv_row.h"

enum {
    SURVEY_ROWS = 64
};

enum survey_goal {
    SURVEY_NO_HEADER,
    SURVEY_HEADER_FIRST,
    SURVEY_FIND_HEADER
};

struct survey {
    const char *separator;
    size_t rows;              /* that were seen and have content */
    enum row_outcome outcome; /* of the last one tried */
    size_t start, size; /* of the header in the text; without rows, `start` is where it ended */
    size_t columns;
    size_t fitting; /* rows of several fields that have no more than there are columns */
    size_t exact;   /* those that have just as many */
    size_t quotes;  /* rows with a quote left in a field, as happens with the wrong separator */
};

/* The text is whole lines. */
void survey_make(struct survey *survey, struct slice text, const char *separator,
                 enum survey_goal goal);

/* Positive if the first separator is the likelier, and 0 if there is no telling. */
int survey_compare(const struct survey *a, const struct survey *b);
