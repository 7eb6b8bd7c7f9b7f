/*
 * The engine's one lock, which guards tasks, jobs and datasets, and the one place where callers
 * sleep. Nothing that can take long happens under it: no file is read and no process waited for.
 */
#pragma once

#include <pthread.h>

#include "base/assertion.h"
#include "base/error.h"
#include "base/waiter.h"

struct monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool stopping;
    size_t threads; /* started by monitor_start_thread() and not yet finished */
};

void monitor_init(struct monitor *monitor);
void monitor_release(struct monitor *monitor);

/* The one that this thread has locked, if assertions are on. */
extern _Thread_local const struct monitor *monitor_held;

/* For assertions. */
static inline bool monitor_is_held(const struct monitor *monitor) {
    return monitor_held == monitor;
}

static inline void monitor_lock(struct monitor *monitor) {
    ASSERT(!monitor_held);
    pthread_mutex_lock(&monitor->lock);
    if (ASSERTIONS_ON)
        monitor_held = monitor;
}

static inline void monitor_unlock(struct monitor *monitor) {
    ASSERT(monitor_is_held(monitor));
    if (ASSERTIONS_ON)
        monitor_held = NULL;
    pthread_mutex_unlock(&monitor->lock);
}

/* The rest are called with the lock held. */

/* Makes every sleeper look again. */
static inline void monitor_wake(struct monitor *monitor) {
    ASSERT(monitor_is_held(monitor));
    pthread_cond_broadcast(&monitor->changed);
}

/* Sleeps until woken. Fails instead if the waiter has a reason to stop, or the engine is stopping.
 */
bool monitor_wait(struct monitor *monitor, const struct waiter *waiter, struct error *error);

/* Sleeps on a condition of the caller's own, until a time by clock_now(), or with 0 for ever. */
void monitor_sleep(struct monitor *monitor, pthread_cond_t *condition, int64_t deadline);

bool monitor_start_thread(struct monitor *monitor, void (*run)(void *), void *argument,
                          struct error *error);
void monitor_await_threads(struct monitor *monitor);
