/* Some of a text's first and last lines, by which to know an edited form of it once it is gone. */
#pragma once

#include "source/live/live_file.h"

enum {
    LINES_SAMPLED = 32
};

struct line_sample {
    uint64_t hashes[LINES_SAMPLED];
    size_t count;
};

/* Of the lines before `end`. Whatever cannot be read is left out. */
struct line_sample line_sample_take(const struct live_file *file, uint64_t end);

/* Whether one of the lines stands near the start or the end of the file. */
bool line_sample_recurs(const struct line_sample *sample, const struct live_file *file);
