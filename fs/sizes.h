/*
 * The size policy. A file's size is known only once it is computed, and a false one makes tools
 * silently wrong, so whoever asks gets the true size, except for callers that are known to do
 * without it. A caller that we do not know costs time, never correctness.
 *
 * The weakness is that callers are known by name: a program called `ls` that copies files is
 * misled.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vector.h"

/* Stands in for a size where a small one would make the kernel, or a streamer, stop early. */
#define SIZE_HUGE ((uint64_t)1 << 40)

struct size_policy {
    VECTOR(char *) listers;   /* show sizes, and read no file */
    VECTOR(char *) streamers; /* read to the end, whatever the size */
    bool exempts_completion;  /* a shell is a lister while it completes a name */
};

void size_policy_init(struct size_policy *policy);

/* Leaves a policy that gives everyone the true size. */
void size_policy_release(struct size_policy *policy);

/* Why a file's attributes are wanted. */
enum inquiry {
    INQUIRY_ACCESS, /* for its mode alone */
    INQUIRY_STAT,   /* by name: nobody has the node open */
    INQUIRY_FSTAT,
    INQUIRY_SEEK /* by the kernel, to find the end of an open file */
};

/* Whether a size that is not yet known may be left so, and then what to show instead. */
bool size_policy_allows_unknown(const struct size_policy *policy, pid_t caller,
                                enum inquiry inquiry, uint64_t *shown);
