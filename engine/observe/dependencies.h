/*
 * What a process and its children depend on, worked out from their accesses. Each is recorded
 * before it takes effect, so a change that comes between the two only makes the result look
 * outdated.
 */
#pragma once

#include <pthread.h>

#include "observe/places.h"
#include "source/watch/watchlist.h"

/* One thread records accesses. Any may read `watch`. */
struct dependencies {
    struct watchlist *watch;
    struct buffer news; /* what has changed in it, for the caller to pass on and empty */
    bool opened_stream; /* a named pipe or a terminal; for the caller to clear */

    pid_t process;
    struct places places;
    pthread_mutex_t
        lock; /* held to change the places or the marks, or by another thread to read them */
    struct map marks; /* by path: what the process has done to it */
    struct buffer path, target;
};

void dependencies_init(struct dependencies *dependencies, pid_t process);
void dependencies_release(struct dependencies *dependencies);

/* For any thread: whether all the bytes of a file are the process's own work. */
bool dependencies_is_own(struct dependencies *dependencies, const char *path);

/* False for a path that only the process itself should touch, such as one in the mount. */
bool dependencies_may_examine(const struct dependencies *dependencies, const char *path);

/* Takes the accesses up to ACCESS_VARYING, and ACCESS_PLACE. */
void dependencies_add(struct dependencies *dependencies, const struct access *access);
