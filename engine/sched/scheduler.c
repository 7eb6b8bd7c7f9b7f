#include "sched/scheduler.h"

#include "sched/local_backend.h"
#include "sched/planner.h"
#include "sched/runner.h"
#include "sched/spark_backend.h"

static const char boot[] =
    "import sys; sys.path.insert(0, sys.argv[1]); from rddfs.driver import zygote; zygote.main()";

static bool start_python(struct scheduler *scheduler, struct error *error) {
    const struct engine_options *options = scheduler->options;

    scheduler->zygote = zygote_new(options, boot, error);
    if (!scheduler->zygote)
        return false;

    scheduler->backend = options->master ? spark_backend_new(options, error)
                                         : local_backend_new(scheduler->zygote, options);
    if (!scheduler->backend)
        zygote_free(scheduler->zygote);
    return scheduler->backend;
}

bool scheduler_init(struct scheduler *scheduler, const struct engine_options *options,
                    struct error *error) {
    *scheduler = (struct scheduler){
        .options = options, .concurrency = options->workers, .replan = planner_replan};
    if (!result_cache_init(&scheduler->results, options, error))
        return false;

    if (!start_python(scheduler, error)) {
        result_cache_release(&scheduler->results);
        return false;
    }

    live_store_init(&scheduler->live, scheduler->results.cache, options->cache_dir);
    monitor_init(&scheduler->monitor);
    list_init(&scheduler->jobs);
    list_init(&scheduler->queue);
    list_init(&scheduler->placed);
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
    scheduler->backend->free(scheduler->backend);
    zygote_free(scheduler->zygote);
    live_store_release(&scheduler->live);
    result_cache_release(&scheduler->results);
    map_release(&scheduler->tasks, NULL);
    monitor_release(&scheduler->monitor);
}
