/* The records of a split in any format that a parser reads: those of each file in it, in turn. */
#pragma once

#include "reader/reading.h"
#include "record/stream.h"

/*
 * Borrows its arguments. Where the options list rejects, the records are instead
 *
 *     (name, line, starts_file, reason, text)     for each reject, with text as bytes
 *     (None, lines, starts_file, None, None)      after each file, or part of one
 *
 * in which lines count from the start of the split or member, and a whole file's line is 0.
 */
struct stream *text_records_stream(const struct split *split, int fd, struct reading *reading);

#define SKIPPED_DAMAGED_FILE "a damaged file was skipped, which NAME.rdd/rejects lists"

/* The record that lists such a file among the rejects. */
struct value text_records_damaged_file(const struct split *split, const struct error *damage,
                                       struct arena *arena);
