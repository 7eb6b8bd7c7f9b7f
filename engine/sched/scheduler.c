#include "sched/scheduler.h"

#include "sched/runner.h"

bool scheduler_init(struct scheduler *scheduler, const struct engine_options *options,
                    struct error *error) {
    *scheduler = (struct scheduler){.options = options};
    if (!shelf_init(&scheduler->shelf, options, error))
        return false;

    scheduler->zygote = zygote_new(options, error);
    if (!scheduler->zygote) {
        shelf_release(&scheduler->shelf);
        return false;
    }

    monitor_init(&scheduler->monitor);
    list_init(&scheduler->jobs);
    list_init(&scheduler->queue);
    list_init(&scheduler->idle_runners);
    list_init(&scheduler->busy_runners);
    return true;
}

void scheduler_stop(struct scheduler *scheduler) {
    monitor_lock(&scheduler->monitor);
    scheduler->monitor.stopping = true;
    runners_stop(scheduler);
    monitor_wake(&scheduler->monitor);
    monitor_unlock(&scheduler->monitor);
}

void scheduler_release(struct scheduler *scheduler) {
    zygote_free(scheduler->zygote);
    shelf_release(&scheduler->shelf);
    map_release(&scheduler->tasks, NULL);
    monitor_release(&scheduler->monitor);
}
