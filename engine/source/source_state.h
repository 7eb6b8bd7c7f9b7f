/* What a source is made of, for the files of this folder that make one out of another. */
#pragma once

#include "base/vector.h"
#include "source/source.h"
#include "source/splits/split_hashes.h"

struct input {
    struct snapshot snapshot;
    uint64_t first, count; /* its splits, among the source's */
    uint64_t settled;      /* how many of them appends will leave as they are */
    struct parquet_splits parquet;
    struct split_offsets *offsets;
    struct split_hashes *hashes;
    enum division division;      /* which cut it so */
    bool shares_splits;          /* with the source that this one was made of */
    struct unpacking *unpacking; /* if its splits are the blocks of a compressed text */
    struct digest text_head;     /* then: as a snapshot of that text would have it */
};

struct source {
    struct source_options options;
    struct digest plan_digest, format;
    struct renames renames;
    struct paths dangling;
    struct input *inputs;
    size_t input_count;
    uint64_t split_count, size;
    enum division division; /* with any but the first, it borrows the options and the snapshots */
    bool on_cluster;
    struct live_store *store; /* or NULL */

    pthread_mutex_t lock;              /* guards the rest */
    struct source *divided[DIVISIONS]; /* for source_divide() */
    VECTOR(struct source *) divisions; /* made of it */
};

/* One split: its file, and its number there. */
struct file_split {
    const struct input *input;
    uint64_t index;
};

struct file_split source_find_split(const struct source *source, uint64_t split);

/* Describes a split, and gives a descriptor for the caller to close; -1 on failure. */
int input_open_split(struct file_split found, struct text_use use, struct split *split,
                     struct error *error);

/* A source of the same files, with no splits yet. It belongs to `source`. */
struct source *source_new_division(struct source *source, enum division division);
void source_drop_division(struct source *source, struct source *division);

/* Adds one of the first source's files: cut by `offsets`, which it takes, or with NULL as before.
 */
struct input *source_add_input(struct source *division, const struct input *original,
                               struct split_offsets *offsets);
