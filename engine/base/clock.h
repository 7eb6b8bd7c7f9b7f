/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND ((int64_t)1000 * 1000)
#define SECOND (1000 * MILLISECOND)

/* Monotonic. */
static inline int64_t clock_now(void) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* What the calling thread has used. */
static inline int64_t clock_processor(void) {
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Since 1970. Unlike the other, it means the same in the next mount. */
static inline int64_t clock_wall(void) {
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec clock_timespec(int64_t time) {
    return (struct timespec){time / SECOND, time % SECOND};
}
