/*
 * How far a follower has read each of a live source's files, which it knows by their texts. A file
 * that leaves the source, as a.log does when it becomes a.log.1, is read on until it falls quiet.
 */
#pragma once

#include "source/live/read_position.h"
#include "source/source.h"

/* Zeroed but for the first two fields, nothing has been read. */
struct read_positions {
    struct live_store *store;
    const char *folder; /* where paths start */
    char *olddir;

    struct positions_taken {
        struct position_list list;
        int64_t time; /* by the clock of files */
    } now, before;    /* the latter until the last advance is committed or undone */
    bool can_undo;
};

struct unread {
    /* The records that have not been read, the oldest first. It belongs to the source. */
    struct source *records;
    struct source *others; /* the files in it that the source lacks, or NULL; for the caller */
    bool is_edited;        /* records that were read have changed, so there are none to add */
};

/*
 * Counts what is unread as read, unless it fails or finds an edit. The source must be live, and
 * have been current at `time`. Files that it lacks are added to `watch`.
 */
bool read_positions_advance(struct read_positions *positions, struct source *source, int64_t time,
                            struct watchlist *watch, struct unread *unread, struct error *error);

/* Once the records have been computed: lets go of files that have been removed. */
void read_positions_commit(struct read_positions *positions);
void read_positions_undo(struct read_positions *positions);
void read_positions_release(struct read_positions *positions);
