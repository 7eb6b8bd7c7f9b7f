/*
 * Something wrong with a split's bytes that does not stop its reader. It names no file and counts
 * lines from the split's start, so it stays true of those bytes wherever they are met again.
 */
#pragma once

#include "base/wire.h"

enum diagnostic_kind {
    DIAGNOSTIC_WARNING, /* a file has one for each reason, at the first line that it applies to */
    DIAGNOSTIC_SKIPPED, /* how many rejects were left out of the records */
    DIAGNOSTIC_LISTED,  /* how many were given in their place */
    DIAGNOSTIC_KINDS
};

struct diagnostic {
    enum diagnostic_kind kind;
    uint64_t line; /* from 1, or 0 if it is not known */
    struct slice reason;
    struct slice text; /* of that line, fit to be shown */
    struct slice
        member; /* in an archive, "/" and the file's name; lines then count from its start */
    uint64_t count;
};

void diagnostic_put(const struct diagnostic *diagnostic, struct buffer *out);

/* False at the end, or if it is malformed. The slices point into the wire's bytes. */
bool diagnostic_take(struct diagnostic *diagnostic, struct wire *in);

/*
 * Adds those of later bytes, which start `lines` lines on. Counts are summed, and a warning that
 * has been given is left out. Only if the first says so does `lines` matter.
 */
bool diagnostics_add_lines(struct slice all, struct slice later);
void diagnostics_append(struct buffer *all, struct slice later, uint64_t lines);
