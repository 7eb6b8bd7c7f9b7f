#include "dataset/part_pass.h"

#include "base/clock.h"
#include "sched/planner.h"

#define PASS_TIME SECOND

enum {
    CHEAP_TO_CHECK = 200 /* paths; so few are checked at every open */
};

static struct pass *pass_of(struct version *version, uint64_t reader) {
    struct pass *oldest = version->passes;

    for (struct pass *pass = version->passes; pass < version->passes + VERSION_PASSES; pass++) {
        if (pass->last.reader == reader)
            return pass;
        if (pass->checked < oldest->checked)
            oldest = pass;
    }
    return oldest;
}

bool part_pass_continue(struct version *version, struct pass_step step) {
    struct pass *pass = pass_of(version, step.reader);
    bool continues = step.reader && pass->last.reader == step.reader &&
                     pass->last.partition < step.partition &&
                     clock_now() - pass->checked < PASS_TIME;

    if (continues)
        pass->last = step;
    return continues;
}

void part_pass_begin(struct version *version, struct pass_step step) {
    const struct evaluation *evaluation = version->evaluation;

    if (step.reader &&
        watchlist_count(evaluation->watch) + watchlist_count(evaluation->readings) > CHEAP_TO_CHECK)
        *pass_of(version, step.reader) = (struct pass){step, clock_now()};
}

static void close_lingering_job(void *argument) {
    struct version *version = argument;
    struct monitor *monitor = engine_monitor(version->engine);
    struct error ignored;

    monitor_lock(monitor);
    while (monitor_wait(monitor, &(struct waiter){.deadline = version->lingers_until}, &ignored))
        continue;
    struct job *job = version->lingering;
    version->lingering = NULL;
    monitor_unlock(monitor);

    planner_close_job(job);
    version_leave(version);
}

void part_pass_close_job(struct version *version, struct job *job) {
    struct monitor *monitor = engine_monitor(version->engine);
    struct error ignored;

    monitor_lock(monitor);
    if (job->barriers.count &&
        (version->lingering ||
         monitor_start_thread(monitor, close_lingering_job, version, &ignored))) {
        struct job *earlier = version->lingering;

        version->references += !earlier;
        version->lingering = job;
        version->lingers_until = clock_now() + PASS_TIME;
        job = earlier;
    }
    monitor_unlock(monitor);

    if (job)
        planner_close_job(job);
}
