/*
 * One file as it was when a source was made: its status, and samples of its two ends by which an
 * append can be told from a rewrite. It is constant once taken.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/map.h"
#include "reader/bytes/compression.h"
#include "reader/bytes/file_kind.h"
#include "source/live/live_file.h"

enum {
    SNAPSHOT_SAMPLE = 2 << 10, /* bytes at each end */
    SNAPSHOT_TINY = 2 * SNAPSHOT_SAMPLE
};

/* Where the files of one source were last seen, by inode, once some have been renamed. */
struct renames {
    pthread_mutex_t lock;
    struct map paths;
};

void renames_init(struct renames *renames);
void renames_release(struct renames *renames);

struct snapshot {
    struct path path;
    const char *name; /* for messages */
    struct renames *renames;
    uint64_t size;
    struct digest identity; /* of the status */
    struct digest head;
    struct digest ends; /* for a tiny file, the digest of all its bytes */
    enum compression compression;
    enum file_kind kind;

    /*
     * A live file is seen as plain text up to the end of its last whole record, which is then the
     * size. Its identity stays while it grows, and it has no `ends`.
     */
    struct live_file *live;
    uint64_t padding;
    bool is_cut;        /* its last line counts though it has no end */
    bool may_grow;      /* more lines may yet join its last record */
    int64_t held_until; /* by clock_wall(): when what is held back will count; or 0 */
};

static inline uint64_t snapshot_length(const struct snapshot *snapshot) {
    return snapshot->size - snapshot->padding;
}

/* How a file has changed since its snapshot. */
enum file_change {
    FILE_CHANGE_NONE,
    FILE_CHANGE_APPENDED, /* or only renamed, as far as its status and its ends can tell */
    FILE_CHANGE_REWRITTEN
};

/* Completes a snapshot whose first three fields are set. The status must have settled. */
bool snapshot_take(struct snapshot *snapshot, struct error *error);

/* The same for a live file, which the snapshot takes. */
bool snapshot_take_live(struct snapshot *snapshot, struct live_file *file,
                        const struct source_options *options, struct error *error);

/*
 * Opens the same inode, or the same live text, under whatever name it now has in its folder.
 * Returns -1 on failure.
 */
int snapshot_open(const struct snapshot *snapshot, struct error *error);

/* A file that has become shorter is a failure. */
bool snapshot_compare(const struct snapshot *snapshot, int fd, enum file_change *change,
                      struct error *error);
