/* Where the last whole record of a live file ends. What follows it is still being written. */
#pragma once

#include "reader/source_options.h"
#include "source/live/live_file.h"

/* Reads only what is new since it was last asked about the same text. */
bool live_end_find(const struct live_file *file, const struct source_options *options,
                   uint64_t *end, struct error *error);
