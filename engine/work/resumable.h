/* Whether a task can go on from a stored state, and end as if it had never stopped. */
#pragma once

#include "record/stream.h"

/* Fails with EAGAIN, on which the task is tried again from the start, and without trials. */
static inline bool resumable_refuse(struct error *error) {
    return error_set(error, EAGAIN, "the task has to start again");
}

/* Fails in that way for a state that may have had aliases, or that holds a set, whose order depends
 * on how it came about. */
bool resumable_check(const struct value *state, struct arena *arena, struct error *error);

/* And for a total of floats, in a Python whose sum() keeps more than the total to round it better.
 */
bool resumable_check_sum(const struct value *total, struct arena *arena, struct error *error);
