/*
 * From an origin back to a line. Origins count a split's decoded bytes from 1, and run on through
 * the files of an archive. Nobody counts lines while all goes well, so this reads the split again.
 */
#pragma once

#include "reader/split.h"

/* How far the origins of the next file lie past those of a file of `size` bytes. */
static inline uint64_t split_location_span(uint64_t size) {
    return size + 2; /* for the line end that it may be given, and a record at its very end */
}

struct split_location {
    struct buffer member; /* what follows the split's name in that of the file */
    uint64_t line;        /* from 1, in the member or the split; 0 if it cannot be read */
    struct buffer text;   /* the start of that line, fit to be shown */
};

void split_location_find(struct split_location *location, const struct split *split, int fd,
                         uint64_t origin);
void split_location_release(struct split_location *location);

/* Appends the file, line number and text of error->origin to the message. */
void split_location_append(const struct split *split, int fd, struct error *error);
