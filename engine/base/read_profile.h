/* How little of its input a task had to read, for `explain`. */
#pragma once

#include "base/wire.h"

struct read_profile {
    uint64_t chunks, skipped_chunks;
    uint64_t searched_bytes;
    struct buffer fields; /* that were read from chunks: a line for each */
};

/* Those that it has already are left out. */
void read_profile_add_fields(struct read_profile *profile, struct slice lines);

static inline bool read_profile_is_empty(const struct read_profile *profile) {
    return !profile->chunks && !profile->searched_bytes;
}

void read_profile_put(const struct read_profile *profile, struct buffer *out);
void read_profile_add(struct read_profile *total, const struct read_profile *more);
void read_profile_add_wire(struct read_profile *total, struct wire *in);
