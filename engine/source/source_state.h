/* What a source is made of, for the files of this folder that make one out of another. */
#pragma once

#include "base/vector.h"
#include "source/source.h"
#include "source/splits/split_hashes.h"

struct input {
    struct snapshot snapshot;
    uint64_t first, count; /* its splits, among the source's */
    uint64_t settled;      /* how many of them appends will leave as they are */
    uint64_t small;        /* of sections: how many at the start are smaller than the rest */
    struct parquet_splits parquet;
    struct split_offsets *offsets;
    struct split_hashes *hashes;
    bool shares_splits; /* with the source that this one was made of */
};

/* How the files are cut. */
enum division {
    DIVISION_PARTITIONS,
    DIVISION_SECTIONS,
    DIVISION_UNREAD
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

    pthread_mutex_t lock; /* guards the rest */
    struct source *sections;
    VECTOR(struct source *) divisions; /* made of it */
};

/* One split: its file, and its number there. */
struct file_split {
    const struct input *input;
    uint64_t index;
};

struct file_split source_find_split(const struct source *source, uint64_t split);

/* A source of the same files, with no splits yet. It belongs to `source`. */
struct source *source_new_division(struct source *source, enum division division);

/* Adds one of the first source's files: cut by `offsets`, which it takes, or with NULL as before.
 */
struct input *source_add_input(struct source *division, const struct input *original,
                               struct split_offsets *offsets);
