/* Evenly spaced integers, made as they are asked for. They count as the stage's input. */
#pragma once

#include "record/stream.h"

/* Reads and frees `bounds`, the input of a STEP_RANGE. NULL, if it failed to open, gives NULL. */
struct stream *range_stream(struct stream *bounds, struct error *error);
