#include "sched/job.h"

#include "base/clock.h"

struct job *job_new(struct scheduler *scheduler, struct evaluation *evaluation) {
    struct job *job = NEW(struct job);

    *job = (struct job){
        .scheduler = scheduler, .evaluation = evaluation_retain(evaluation), .references = 1};
    job->started = clock_now();
    list_init(&job->ready);
    list_init(&job->queue_member);

    monitor_lock(&scheduler->monitor);
    job->id = ++scheduler->last_serial;
    list_append(&scheduler->jobs, &job->member);
    monitor_unlock(&scheduler->monitor);
    return job;
}

void job_release(struct job *job) {
    ASSERT(monitor_is_held(&job->scheduler->monitor));
    if (--job->references)
        return;
    list_remove(&job->member);
    evaluation_release(job->evaluation);
    free(job);
}

bool job_has_work_left(const struct job *job) {
    return job->done < job->total && (job->running || !list_is_empty(&job->ready));
}
