/* What readers found wrong with an evaluation's inputs, as far as its results have been read or
 * cached. */
#pragma once

#include "sched/evaluation.h"

/* Counts them, and appends the first to `first` if that is given. Does no I/O. */
uint64_t warnings_count(struct evaluation *evaluation, struct buffer *first);

/* How many lines and files have been skipped. Does no I/O. */
uint64_t warnings_count_rejects(struct evaluation *evaluation);

/* Appends each with its line, which takes reading the file up to there. */
void warnings_print(struct evaluation *evaluation, struct buffer *out);
