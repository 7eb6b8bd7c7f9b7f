/* What is known about a task's output besides its bytes. It is kept in the blob, and cached with
 * it. */
#pragma once

#include "base/blob.h"
#include "base/map.h"

/* The slices point into the blob. */
struct output_meta {
    uint64_t records;
    uint64_t size;        /* which output_meta_write() takes from the blob */
    struct digest digest; /* of the bytes */

    /* Side files that this task or those beneath it read, and the folders that they ran in. */
    struct slice watch;
    struct digest place;

    /* Pairs of digests: the key and the outcome of each shuffle that it read. A script that is not
     * deterministic can give a shuffle two outcomes, and these keep them from being mixed. */
    struct slice shuffles;

    /* Accumulator updates made by this task and those beneath it: plan digest, partition, bytes. */
    struct slice updates;

    /* Of the splits that this task or those beneath it read: see split_diagnostics.h. */
    struct slice diagnostics;

    /*
     * Every output after a shuffle would repeat the side files, updates and diagnostics of every
     * one before it. Where those are many, a summary has them instead: an empty blob with only that
     * metadata, which is cached under its digest and kept by the evaluations that use it. These are
     * the digests of all the summaries beneath this output.
     */
    struct slice summaries;
};

void output_meta_write(const struct output_meta *meta, struct blob *blob);

/* False if it is malformed, or the blob is unchecked and it turns out to be damaged. */
bool output_meta_read(const struct blob *blob, struct output_meta *meta);

/* The outcomes of the shuffles met so far. Zeroed, it is empty. */
struct outcomes {
    struct map by_key;
};

/* Adds an output's, and fails with ESTALE if one was met with another outcome. */
bool outcomes_add(struct outcomes *outcomes, struct slice shuffles, struct error *error);
void outcomes_encode(const struct outcomes *outcomes, struct buffer *out);
void outcomes_release(struct outcomes *outcomes);

/* Sets the error for a reader who would otherwise get a mixture of two evaluations. */
bool output_meta_fail_nondeterministic(struct error *error);

/* Fails in that way unless a rebuilt output starts with what was seen of an unfinished one. */
bool output_meta_check_start(const struct blob *whole, const struct blob *start,
                             struct error *error);
