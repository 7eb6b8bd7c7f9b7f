/* How far a follower has read one text, and what it needs to find that text again. */
#pragma once

#include "base/vector.h"
#include "source/live/line_sample.h"

enum standing {
    STANDING_LISTED, /* the follower's path names its file */
    STANDING_LEFT,   /* it has left its name, and what comes there may be an edited form of it */
    STANDING_ROTATED /* it has left its name to a new text */
};

struct read_position {
    struct live_text text;
    struct stat status;
    uint64_t offset; /* where the last record that was read ends */
    struct line_sample sample;

    enum standing standing;
    char *name, *log; /* the path under which it was last listed: as written, and without links */
    bool is_held;     /* see held_files.h */
    bool is_awaited;  /* nothing has taken its name yet */
    bool is_old;      /* it was already a rotated file when it was listed */
    bool is_cut;      /* its last line was given though it had no end */
};

struct position_list {
    VECTOR(struct read_position) all;
};

/* An empty file has nothing to be known by but its inode. */
static inline bool read_position_has_text(const struct read_position *position) {
    return position->text.head_size;
}
