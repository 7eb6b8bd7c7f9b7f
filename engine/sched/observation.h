/*
 * What the observers of one evaluation's processes have found. An idle worker may outlive the
 * evaluation, so each process holds a reference. Thread-safe.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "observe/observer.h"

struct observation {
    atomic_size_t references;
    struct watchlist *readings; /* of its tasks, unfinished and failed ones too */

    pthread_mutex_t lock;
    char *notices[OBSERVER_NOTICES]; /* the first text of each */
};

struct observation *observation_new(void);
struct observation *observation_retain(struct observation *observation);
void observation_release(struct observation *observation);

/* For an observer that reports here, and its readings to `watch`. */
struct observer_client observation_client(struct observation *observation, struct watchlist *watch);

/* Appends a line for each thing that is not tracked. One that `expires` has been taken care of. */
void observation_describe(struct observation *observation, bool expires, struct buffer *out);
