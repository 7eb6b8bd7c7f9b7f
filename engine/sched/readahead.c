#include "sched/readahead.h"

enum {
    SMALL_OUTPUT = 1 << 20,
    WIDEST_WINDOW = 128
};

/* Under the monitor. */
static void leave_first(struct scan *scan, size_t count) {
    for (size_t i = 0; i < count; i++)
        task_unwant(scan->window.items[i]);
    scan->window.count -= count;
    if (count)
        memmove(scan->window.items, scan->window.items + count,
                scan->window.count * sizeof(struct task *));
}

static void widen(struct scan *scan, const struct waiter *waiter) {
    struct part part = scan->part_at(scan->context, scan->first + scan->window.count);
    struct task *task = job_want(scan->job, part, scan->streams, waiter);

    vector_push(&scan->window, task);
}

struct task *scan_seek(struct scan *scan, uint64_t index, const struct waiter *waiter) {
    struct monitor *monitor = &scan->job->scheduler->monitor;

    if (index != scan->first) {
        bool onward = index > scan->first && index - scan->first <= scan->window.count;

        monitor_lock(monitor);
        const struct task *last = onward ? scan->window.items[0] : NULL;
        scan->small = last && last->state == TASK_DONE && blob_size(last->output) < SMALL_OUTPUT;
        leave_first(scan, onward ? index - scan->first : scan->window.count);
        monitor_unlock(monitor);

        scan->streak = onward ? scan->streak + 1 : 0;
        scan->first = index;
    }
    if (!scan->window.count)
        widen(scan, waiter);
    return scan->window.items[0];
}

void scan_read_ahead(struct scan *scan, const struct waiter *waiter) {
    struct scheduler *scheduler = scan->job->scheduler;
    uint64_t workers = scheduler->slots, left = scan->count - scan->first;
    uint64_t widest = MAX(2 * workers, scan->small ? WIDEST_WINDOW : 0);
    uint64_t width = MIN(scan->eager ? widest : MIN(workers + scan->streak, widest), left);

    if (scan->window.count >= width)
        return;
    while (scan->window.count < width)
        widen(scan, waiter);

    monitor_lock(&scheduler->monitor);
    scan->job->foreseen = left - width;
    monitor_unlock(&scheduler->monitor);
}

void scan_rest(struct scan *scan) {
    struct monitor *monitor = &scan->job->scheduler->monitor;

    monitor_lock(monitor);
    leave_first(scan, scan->window.count);
    scan->job->foreseen = 0;
    monitor_unlock(monitor);
    vector_release(&scan->window);
    scan->streak = 0;
}
