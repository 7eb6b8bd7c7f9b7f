/*
 * Saying where in a file something went wrong. Nobody counts lines while all goes well, so this
 * reads the file again. Each call takes its feed.
 */
#pragma once

#include "reader/byte_stream.h"

/* The number of line ends in a feed; 0 if it cannot be read. */
uint64_t blame_count_lines(struct feed *feed);

/* Adds a line to the message: the file, the line that holds `offset`, and that line's start. */
void blame_append(struct feed *feed, uint64_t offset, uint64_t lines_before, struct error *error);

/* Starts the error for a record that is past the limit. */
void blame_too_long(struct error *error);
