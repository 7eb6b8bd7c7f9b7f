/*
 * STEP_CONTENDERS: drops each pair of a rank and a record before which enough others have ranked at
 * least as well. What it gives holds the best, in their order, and is left to Python to sort.
 */
#pragma once

#include "record/stream.h"

/* Gives NULL for a NULL input. */
struct stream *contenders_stream(struct stream *input, uint64_t wanted, bool descending);
