#include "sched/monitor.h"

#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"

_Thread_local const struct monitor *monitor_held;

void monitor_init(struct monitor *monitor) {
    *monitor = (struct monitor){0};
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->changed, NULL);
}

void monitor_release(struct monitor *monitor) {
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->lock);
}

void monitor_sleep(struct monitor *monitor, pthread_cond_t *condition, int64_t deadline) {
    struct timespec until = clock_timespec(deadline);

    ASSERT(monitor_is_held(monitor));
    if (deadline)
        pthread_cond_clockwait(condition, &monitor->lock, CLOCK_MONOTONIC, &until);
    else
        pthread_cond_wait(condition, &monitor->lock);
}

bool monitor_wait(struct monitor *monitor, const struct waiter *waiter, struct error *error) {
    if (monitor->stopping)
        return error_set(error, ESHUTDOWN, "rddfs is shutting down");
    if (waiter->interrupted)
        return error_set(error, EINTR, "interrupted");
    if (waiter->deadline && clock_now() >= waiter->deadline)
        return error_set(error, ETIMEDOUT, "still running");

    monitor_sleep(monitor, &monitor->changed, waiter->deadline);
    return true;
}

struct thread_start {
    struct monitor *monitor;
    void (*run)(void *);
    void *argument;
};

static void *run_thread(void *argument) {
    struct thread_start start = *(struct thread_start *)argument;

    free(argument);
    start.run(start.argument);

    monitor_lock(start.monitor);
    if (--start.monitor->threads == 0)
        monitor_wake(start.monitor);
    monitor_unlock(start.monitor);
    return NULL;
}

bool monitor_start_thread(struct monitor *monitor, void (*run)(void *), void *argument,
                          struct error *error) {
    struct thread_start *start = NEW(struct thread_start);
    sigset_t all, before;
    pthread_t thread;

    /* Signals are for the command's own threads. */
    *start = (struct thread_start){monitor, run, argument};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, NULL, run_thread, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (failure) {
        free(start);
        errno = failure;
        return error_system(error, "cannot start a thread");
    }
    pthread_detach(thread);
    monitor->threads++;
    return true;
}

void monitor_await_threads(struct monitor *monitor) {
    while (monitor->threads)
        monitor_sleep(monitor, &monitor->changed, 0);
}
