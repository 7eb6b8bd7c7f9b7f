/* How far a follower has read each of a live source's files, which it knows by their texts. */
#pragma once

#include "base/vector.h"
#include "source/live/live_file.h"
#include "source/source.h"

/* Zeroed, nothing has been read. */
struct read_positions {
    VECTOR(struct read_position {
        struct live_text text;
        ino_t inode;
        uint64_t offset; /* where the last record that was read ends */
    })
    all;
};

void read_positions_release(struct read_positions *positions);

/*
 * Gives a source of the records that have not been read, the oldest first, and counts them as read.
 * It belongs to `source`, which must be live.
 */
struct source *read_positions_advance(struct read_positions *positions, struct source *source);
