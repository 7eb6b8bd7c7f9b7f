/*
 * The names that rotation makes of a log's, each perhaps with a compressor's ending:
 *
 *     a.log.1   a.1.log   a.log.old                          numbered: the larger, the older
 *     a.log-20260301   a.log.2026-03-01   a-2026-03-01.log   dated
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* From the oldest to the newest. */
enum rotation {
    ROTATION_NUMBERED,
    ROTATION_DATED,
    ROTATION_NONE
};

struct rotated_name {
    enum rotation rotation;
    unsigned number;
    bool keeps_ending; /* the mark stands before it, as it does in many names that are no logs' */
};

/* Takes a name without folders, and writes that of its log. */
struct rotated_name rotated_name_parse(const char *name, char log[NAME_MAX + 1]);

/* For two files of one log: negative if the first is the older. */
int rotated_name_compare(struct rotated_name a, const char *a_name, struct rotated_name b,
                         const char *b_name);
