/*
 * An alias is a second way to an object that can change: it is twice in one record, or another
 * record or a function holds it too. A copy of the record would lose that.
 *
 * So a list, dict or instance that is in a stream as a value is in only that one place, or else no
 * step of the task can tell. Where one could, it is a VALUE_OBJECT. The encoder pickles a record
 * whole if it has an alias within itself.
 */
#pragma once

#include "record/value.h"

/* Of the running task. */
extern struct aliases {
    bool matter;  /* a step may change its records, or compare them with `is` */
    bool watched; /* set before any stream is opened, by whoever would store the records */
    bool found;   /* while they were watched */
} aliases;

/* Whether any part of it can change. */
bool aliases_may_be_in(struct value value);

/* The same, but only for its items. */
bool aliases_may_be_among(struct value container);

/* Whether one record leads twice to the same object. It must then be kept in one piece. */
bool aliases_within(struct value record);

/* While they are watched, takes note of the objects in a record that is being stored. */
void aliases_see(struct value record);

/* Ends the watch, and says if there was any. The streams must have been freed, and not yet the
 * functions. */
bool aliases_end_watch(void);
