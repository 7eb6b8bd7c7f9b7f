#include "sched/readahead.h"

#include "sched/runner.h"

enum {
    SMALL_OUTPUT = 1 << 20,
    WIDEST_WINDOW = 128,
    LEAD_STEP = 16 << 20 /* a task is paused between one and two of these ahead of the reader */
};

/* Under the monitor. */
static void leave_first(struct readahead *readahead, size_t count) {
    for (size_t i = 0; i < count; i++)
        task_unwant(readahead->window.items[i]);
    readahead->window.count -= count;
    if (count)
        memmove(readahead->window.items, readahead->window.items + count,
                readahead->window.count * sizeof(struct task *));
}

/*
 * The next few parts may grow as far as the first, so that large ones are still made side by side.
 * The rest are in the window only because parts were small, and are paused if they are not.
 */
static void grant_room(struct readahead *readahead, struct task *growing) {
    struct scheduler *scheduler = readahead->job->scheduler;
    uint64_t room = (MIN(readahead->position, INT64_MAX) / LEAD_STEP + 2) * LEAD_STEP;

    monitor_lock(&scheduler->monitor);
    readahead->window.items[0]->awaited = true;
    for (size_t i = 0; i < readahead->window.count; i++)
        task_allow(readahead->window.items[i],
                   i < 2 * scheduler->concurrency ? room : SMALL_OUTPUT);
    if (growing)
        task_allow(growing, room);
    if (scheduler->paused)
        runners_dispatch(scheduler);
    monitor_unlock(&scheduler->monitor);
}

void readahead_advance(struct readahead *readahead, uint64_t position, struct task *growing) {
    readahead->position = position;
    grant_room(readahead, growing);
}

static void widen(struct readahead *readahead, const struct waiter *waiter) {
    struct part part =
        readahead->part_at(readahead->context, readahead->first + readahead->window.count);
    struct task *task = planner_want(readahead->job, part, readahead->streams, waiter);

    vector_push(&readahead->window, task);
    if (readahead->streams)
        grant_room(readahead, NULL);
}

struct task *readahead_seek(struct readahead *readahead, uint64_t index,
                            const struct waiter *waiter) {
    struct monitor *monitor = &readahead->job->scheduler->monitor;

    if (index != readahead->first) {
        bool onward =
            index > readahead->first && index - readahead->first <= readahead->window.count;

        monitor_lock(monitor);
        const struct task *last = onward ? readahead->window.items[0] : NULL;
        readahead->small =
            last && last->state == TASK_DONE && blob_size(last->output) < SMALL_OUTPUT;
        leave_first(readahead, onward ? index - readahead->first : readahead->window.count);
        monitor_unlock(monitor);

        readahead->streak = onward ? readahead->streak + 1 : 0;
        readahead->first = index;
        readahead->position = 0;
    }
    if (!readahead->window.count)
        widen(readahead, waiter);
    return readahead->window.items[0];
}

void readahead_fill(struct readahead *readahead, const struct waiter *waiter) {
    struct scheduler *scheduler = readahead->job->scheduler;
    uint64_t workers = scheduler->concurrency, left = readahead->count - readahead->first;
    uint64_t widest = MAX(2 * workers, readahead->small ? WIDEST_WINDOW : 0);
    uint64_t width =
        MIN(readahead->eager ? widest : MIN(workers + readahead->streak, widest), left);

    if (readahead->window.count >= width)
        return;
    while (readahead->window.count < width)
        widen(readahead, waiter);

    monitor_lock(&scheduler->monitor);
    readahead->job->foreseen = left - width;
    monitor_unlock(&scheduler->monitor);
}

void readahead_stop(struct readahead *readahead) {
    struct monitor *monitor = &readahead->job->scheduler->monitor;

    monitor_lock(monitor);
    leave_first(readahead, readahead->window.count);
    readahead->job->foreseen = 0;
    monitor_unlock(monitor);
    vector_release(&readahead->window);
    readahead->streak = 0;
}
