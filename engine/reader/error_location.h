/*
 * Saying where in a file something went wrong. Nobody counts lines while all goes well, so this
 * reads the file again. Each call but error_location_find() takes its byte stream.
 */
#pragma once

#include "reader/bytes/byte_stream.h"

/* The number of line ends in a byte stream; 0 if it cannot be read. */
uint64_t error_location_count_lines(struct byte_stream *stream);

/* The number of the line that holds `offset`, whose start it appends; 0 if it cannot be read. */
uint64_t error_location_find(struct byte_stream *stream, uint64_t offset, struct buffer *shown);

/* Adds a line to the message: the file, the line that holds `offset`, and that line's start. */
void error_location_append(struct byte_stream *stream, uint64_t offset, struct error *error);

/* Starts the error for a record that is past the limit. */
void error_location_too_long(struct error *error);
