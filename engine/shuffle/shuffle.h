/*
 * Both sides of a shuffle, for every enum shuffle_kind, in bounded memory. The same records with
 * the same memory give the same bytes and the same order on every run.
 */
#pragma once

#include "base/protocol.h"
#include "work/function.h"
#include "work/output.h"

struct shuffle_file;

struct shuffle {
    enum shuffle_kind kind;
    struct function *functions; /* as protocol.h lists them for this side */
    uint64_t partition;         /* of this task */
    uint64_t partitions;        /* of the gather */
    bool local;                 /* see STEP_LOCAL */
    uint64_t memory;            /* what may be held before spilling */
    const char *scratch;

    /* For a scatter, NULL or what one like it wrote of the records that come before its input. */
    const struct shuffle_file *earlier;
};

/* Less would make more bookkeeping than data; more would outgrow a table's 32-bit numbers. */
static inline uint64_t shuffle_memory(const struct shuffle *shuffle) {
    return MIN(MAX(shuffle->memory, (uint64_t)64 << 10), (uint64_t)32 << 30);
}

/*
 * Reads `input` to its end; the caller frees it. With an earlier output, gathers get from this one
 * just what they would from a single scatter of all the records, or else it fails with EAGAIN.
 */
bool shuffle_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                     struct error *error);

/* Names the record that a scatter failed on, unless the disk is at fault, and returns false. */
static inline bool shuffle_fail_at(const struct batch *batch, size_t index, struct error *error) {
    error->origin = error->code == ENOSPC ? 0 : batch_origin(batch, index);
    return false;
}

/* The outputs of all of one scatter's tasks, in order, indexed once for any number of gathers. */
struct scattered;

struct scattered *scattered_new(struct blob *const *blobs, size_t count, struct error *error);
void scattered_free(struct scattered *scattered);

/* The arguments must outlive the stream. */
struct stream *shuffle_gather(const struct shuffle *shuffle, struct scattered *const *sides,
                              size_t side_count, struct error *error);
