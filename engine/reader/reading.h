/* What reading a split leaves behind. */
#pragma once

#include "reader/split.h"

struct reading {
    struct hasher *hasher;     /* of the split's bytes */
    bool finished;             /* so that it has had them all */
    struct buffer diagnostics; /* whole once the stream is freed */
};

/* For a reader that does not pass through the split's bytes in order: hashes them, and finishes. */
bool reading_finish(struct reading *reading, const struct split *split, int fd,
                    struct error *error);
