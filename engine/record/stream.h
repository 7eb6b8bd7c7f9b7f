/* Records in batches, pulled. A task is a tree of streams with one consumer at its root. */
#pragma once

#include "base/error.h"
#include "record/value.h"

enum {
    BATCH_RECORDS = 256, /* what producers aim at, so that a batch stays in the nearest cache */
    URGENT_RECORDS = 10  /* what `head` shows, which do not wait for the records after them */
};

/* How the running task's steps that call Python cut their batches. */
extern struct batching {
    bool timed;  /* a batch may end because time has passed, so a slow function is read promptly */
    bool single; /* steps share state, so each must see a record before the next is computed */
} batching;

/* If batches are timed it changes every few milliseconds, and is far cheaper than the exact time.
 */
long batching_tick(void);

struct batch {
    const struct value *records;
    size_t count;
    /* For error messages: which input record each came from, in its reader's terms. May be NULL. */
    const uint64_t *origins;

    /* In place of `records`, for a consumer that has asked for chunks (columns/chunk.h). The
     * origins of its rows count on from the first, unless that is 0. */
    struct chunk *chunk;
    uint64_t first_origin;
};

static inline uint64_t batch_origin(const struct batch *batch, size_t index) {
    return batch->origins ? batch->origins[index] : 0;
}

enum {
    TALLY_MOST_FIELDS = 8
};

#define NO_GROUP UINT32_MAX

/* Pairs that are alike within their groups, but for some fields of their values. */
struct measures {
    size_t count, group_count;
    const uint32_t *groups;                   /* of each pair, in their order */
    const int64_t *fields[TALLY_MOST_FIELDS]; /* likewise the `integer` of each, or NULL */
};

/* Each record stands for some that are the same, or for a group of the measures, which it begins.
 */
struct tallied {
    struct batch distinct; /* in the order in which each first comes */
    const uint32_t *counts;
    const uint32_t *groups; /* or NO_GROUP */
    struct measures measures;
};

/* A consumer that needs little more than how often each different record comes. The stream may then
 * give it some records so, between two batches. */
struct tally {
    /* Sets *taken unless the result could differ from that of the records one by one. */
    bool (*take)(struct tally *tally, const struct tallied *tallied, bool *taken,
                 struct error *error);
    bool takes_measures;
    size_t fields; /* of a pair's value, or 0 if that is itself the one field */
};

/* For pairs of a rank and a record. Once this is set, one that ranks no better is not wanted. */
struct cutoff {
    const struct value *rank;
    bool descending;
};

enum {
    MOST_NEEDLES = 6
};

/* Texts without line ends. Unless there are none, a str that holds none of them is not wanted. */
struct needles {
    struct slice texts[MOST_NEEDLES];
    size_t count;
};

/* What a consumer can take besides batches of records. A stream is free to ignore it. */
struct demand {
    bool chunks;
    bool only_counts; /* it never looks at a record */
    struct tally *tally;
    const struct cutoff *cutoff;
    struct needles needles;
};

/*
 * A batch is valid until the next call, and only the end is empty. A stream gives all the records
 * that precede a failure before it fails, since its consumer may not want more.
 * A stream owns its inputs, from the call that makes it even if that fails.
 */
struct stream {
    bool (*next)(struct stream *stream, struct batch *batch, struct error *error);
    void (*free)(struct stream *stream);
    void (*demand)(struct stream *stream, struct demand demand); /* may be NULL */
};

/* Before the first batch. */
static inline void stream_demand(struct stream *stream, struct demand demand) {
    if (stream->demand)
        stream->demand(stream, demand);
}

static inline bool stream_next(struct stream *stream, struct batch *batch, struct error *error) {
    batch->chunk = NULL;
    return stream->next(stream, batch, error);
}

static inline void stream_free(struct stream *stream) {
    if (stream)
        stream->free(stream);
}

/*
 * One key's values, which can be read many times. The arena that a VALUE_GROUP came with holds a
 * reference, and whoever keeps the group longer, as Python may, adds one.
 */
struct group {
    size_t references;
    uint64_t count;
    bool fits; /* in memory, so that whoever reads it may keep all its values */
    struct stream *(*open)(struct group *group); /* the stream holds its own reference */
    void (*free)(struct group *group);
};

static inline void group_release(struct group *group) {
    if (--group->references == 0)
        group->free(group);
}

/* What the running task has done. A worker runs one task at a time, on one thread. */
extern struct task_metrics {
    uint64_t records;        /* that entered the stage: counted by whoever wires it */
    uint64_t python_records; /* that CPython had to touch: counted where they cross over */
    uint64_t input_bytes, spill_bytes;
    uint64_t searched_bytes; /* of lines passed over for holding no needle, since last asked */
    bool hashed_objects;     /* the output's order rests on Python's hash() of some object */
    struct object
        *failed_function; /* the Python function that failed, or one of ours; only for comparing */
} task_metrics;
