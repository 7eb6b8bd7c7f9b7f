/*
 * What the observers of one evaluation's processes have found. An idle worker may outlive the
 * evaluation, so each process holds a reference. Thread-safe.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/blob.h"
#include "base/map.h"
#include "observe/observer.h"

/* By clock_wall(). */
struct period {
    int64_t start, end;
};

struct observation {
    atomic_size_t references;
    struct watchlist *readings; /* of its tasks, unfinished and failed ones too */
    int64_t began;              /* by clock_wall() */
    _Atomic int64_t lifetime;   /* what the script gives to sc.expire(), or 0 */

    pthread_mutex_t lock;
    struct period work;
    struct map outputs; /* blobs by key: see observation_keep() */
    uint64_t outputs_size;
    char *notices[OBSERVER_NOTICES]; /* the first text of each */
};

struct observation *observation_new(void);
struct observation *observation_retain(struct observation *observation);
void observation_release(struct observation *observation);

/* For an observer that reports here, and its readings to `watch`. */
struct observer_client observation_client(struct observation *observation, struct watchlist *watch);

/*
 * A later evaluation replaces an output that has expired with one that differs, under the same key.
 * So this one holds on to those that it has used, within a bound, for its files that are still
 * open. Gives the memory that this has added.
 */
uint64_t observation_keep(struct observation *observation, struct digest key, struct blob *output);
struct blob *observation_recall(struct observation *observation, struct digest key); /* or NULL */

/* Says that one of its processes has been at work from then until now. */
void observation_add_work(struct observation *observation, int64_t since);

/* The last period in which they worked without a long rest. */
struct period observation_last_work(struct observation *observation);

/* Appends a line for the log, if the kernel does not report what they read. */
void observation_describe(struct observation *observation, struct buffer *out);
