#include "sched/planner.h"

#include "graph/partition_key.h"
#include "sched/runner.h"
#include "sched/untracked.h"

static void unwant_barrier(void *task) {
    task_unwant(task);
}

void planner_close_job(struct job *job) {
    struct monitor *monitor = &job->scheduler->monitor;

    spools_trim(job->scheduler->live.spools);
    outcomes_release(&job->outcomes);
    monitor_lock(monitor);
    bool is_idle = list_is_empty(&job->scheduler->queue) &&
                   job->scheduler->running == job->running && !job->scheduler->paused;
    struct unpacking *unpacking = job->scheduler->live.unpacking;
    map_release(&job->barriers, unwant_barrier);
    job->foreseen = 0;
    job_release(job);
    monitor_unlock(monitor);
    if (is_idle)
        unpacking_trim(unpacking);
}

/* The tasks that one request has made. It wants each until all are planned, to plan none twice. */
struct plan {
    struct job *job;
    struct key_effort effort;
    VECTOR(struct planned {
        struct task *task;
        bool beneath_shuffle;
    })
    made;
};

/* Whether another evaluation's task read side files as they are for this job. Not under the
 * monitor. */
static bool may_join(struct job *job, const struct task *task, bool done) {
    struct evaluation *owner = task->job->evaluation;

    if (done)
        return result_cache_admit(&job->scheduler->results, task->output, job->evaluation, job->id);
    if (job->trusted_evaluation != owner->id && watchlist_current(owner->readings) &&
        !untracked_has_expired(owner))
        job->trusted_evaluation = owner->id;
    return job->trusted_evaluation == owner->id;
}

/* Joins the task that already makes a part, or makes one. Returns it wanted, under the monitor. */
static struct task *want(struct plan *plan, struct part part, bool beneath_shuffle) {
    struct scheduler *scheduler = plan->job->scheduler;
    struct digest identity = key_identity(part);

    /* A shuffle that is kept elsewhere has been dealt to its gathers. */
    if (part.partition == PART_ALL && scheduler->backend->keeps_shuffles)
        identity = digest_join_number(identity, part.step->gathers);

    monitor_lock(&scheduler->monitor);
    struct task *task = map_get(&scheduler->tasks, identity);
    if (task)
        task->wants++;

    if (task && task->job->evaluation != plan->job->evaluation) {
        bool done = task->state == TASK_DONE;

        monitor_unlock(&scheduler->monitor);
        bool holds = may_join(plan->job, task, done);
        monitor_lock(&scheduler->monitor);

        if (!holds) {
            task_unwant(task);
            task = NULL;
        }
    }

    if (!task) {
        task = task_new(plan->job, part, identity);
        task->wants++;
        vector_push(&plan->made, (struct planned){task, beneath_shuffle});
    } else if (task->state == TASK_DONE && !task_is_barrier(task)) {
        scheduler->counters.cache_hits++;
    }
    return task;
}

static void pin_barrier(struct job *job, struct task *barrier) {
    struct digest name = map_key_number(barrier->serial);

    if (!map_get(&job->barriers, name)) {
        barrier->wants++;
        map_put(&job->barriers, name, barrier);
    }
}

static struct blob *look_up(struct plan *plan, const struct task *task) {
    struct scheduler *scheduler = plan->job->scheduler;

    if (task_is_barrier(task) || task->part.step->flags & STEP_VOLATILE)
        return NULL;

    struct digest key = key_content(task->part, &plan->effort);
    struct blob *blob = digest_known(key)
                            ? result_cache_get(&scheduler->results, key, task_level(task),
                                               plan->job->evaluation, plan->job->id)
                            : NULL;
    if (blob)
        scheduler->counters.cache_hits++;
    else
        scheduler->counters.cache_misses++;
    return blob;
}

/* Returns it wanted, under the monitor. */
static struct task *want_input(struct plan *plan, struct task *task, struct part part,
                               bool beneath_shuffle) {
    struct scheduler *scheduler = plan->job->scheduler;
    struct blob *stored = map_remove(&task->stores.found, part_address(part));

    if (!stored)
        return want(plan, part, beneath_shuffle || task_is_barrier(task));

    scheduler->counters.stored_blocks_read++;
    task->reads_stores = true;
    monitor_lock(&scheduler->monitor);
    return task_new_done(plan->job, part, stored);
}

static void want_inputs(struct plan *plan, struct task *task, bool beneath_shuffle) {
    vector_each (node, &task->stage.nodes) {
        if (node->kind != STEP_STORED)
            continue;

        struct task *input = want_input(plan, task, node->part, beneath_shuffle);
        task_add_input(task, input);
        if (task_is_barrier(input) && !beneath_shuffle)
            pin_barrier(plan->job, input);
        monitor_unlock(&plan->job->scheduler->monitor);
    }
}

static bool make_stage(struct plan *plan, struct task *task, struct error *error) {
    const struct scheduler *scheduler = plan->job->scheduler;
    bool stores = scheduler->options->stores && !scheduler->backend->keeps_shuffles &&
                  !task->avoids_stores && !task_is_barrier(task);

    return stage_init(&task->stage, task->part,
                      &(struct stage_rule){.is_stored = scheduler->backend->is_stored}, error) &&
           (!stores ||
            store_plan_make(&task->stores, &task->stage, plan->job, &plan->effort, error));
}

static bool want_stores_apart(struct plan *plan, struct task *task) {
    for (size_t i = 0; task->apart != APART_DONE && i < task->stores.orders.count; i++) {
        struct part part = store_part_apart(&task->stage, task->stores.orders.items[i], plan->job);

        if (part.step) {
            task_add_input(task, want(plan, part, true));
            task->apart = APART_AWAITED;
            monitor_unlock(&plan->job->scheduler->monitor);
        }
    }
    return task->apart == APART_AWAITED;
}

/* The one place that decides between the cache and computing. */
static void plan_task(struct plan *plan, struct planned planned) {
    struct scheduler *scheduler = plan->job->scheduler;
    struct task *task = planned.task;
    struct error error;

    struct blob *cached = look_up(plan, task);
    bool staged = !cached && make_stage(plan, task, &error);
    if (staged && !want_stores_apart(plan, task))
        want_inputs(plan, task, planned.beneath_shuffle);

    monitor_lock(&scheduler->monitor);
    if (cached)
        task_succeed(task, cached);
    else if (staged)
        task_submit(task);
    else
        task_fail(task, &error);
    runners_dispatch(scheduler);
    monitor_unlock(&scheduler->monitor);
}

static struct plan plan_for(struct job *job, const struct waiter *waiter) {
    struct scheduler *scheduler = job->scheduler;

    ASSERT(!monitor_is_held(&scheduler->monitor));
    return (struct plan){job, {scheduler->results.cache, scheduler->options->workers, waiter}, {0}};
}

static void carry_out(struct plan *plan) {
    struct monitor *monitor = &plan->job->scheduler->monitor;

    for (size_t i = 0; i < plan->made.count; i++)
        plan_task(plan, plan->made.items[i]);

    monitor_lock(monitor);
    vector_each (planned, &plan->made)
        task_unwant(planned->task);
    monitor_unlock(monitor);
    vector_release(&plan->made);
}

struct task *planner_want(struct job *job, struct part part, bool streams,
                          const struct waiter *waiter) {
    struct plan plan = plan_for(job, waiter);
    struct task *root = want(&plan, part, false);

    root->streams |= streams;
    monitor_unlock(&job->scheduler->monitor);
    carry_out(&plan);
    return root;
}

/* The job's user may have closed it, so nothing is pinned for it. */
void planner_replan(struct task *task) {
    struct plan plan = plan_for(task->job, NULL);

    vector_push(&plan.made, (struct planned){task, true});
    carry_out(&plan);
}

void planner_leave(struct job *job, struct task *task) {
    monitor_lock(&job->scheduler->monitor);
    task_unwant(task);
    monitor_unlock(&job->scheduler->monitor);
}

/* A task that was joined while it ran may have read side files that this evaluation saw otherwise.
 */
static bool accept_output(struct job *job, const struct task *task, struct error *error) {
    struct output_meta meta;

    output_meta_read(task->output, &meta);
    if (task->job->evaluation != job->evaluation &&
        !(watchlist_join(job->evaluation->watch, meta.watch) &&
          result_cache_share_summaries(meta.summaries, task->job->evaluation, job->evaluation)))
        return error_set(error, ESTALE, "a file that the script reads has changed; read it again");
    evaluation_add_diagnostics(job->evaluation, meta.diagnostics);
    return outcomes_add(&job->outcomes, meta.shuffles, error);
}

struct blob *planner_await(struct job *job, struct task *task, const struct waiter *waiter,
                           struct error *error) {
    struct monitor *monitor = &job->scheduler->monitor;

    monitor_lock(monitor);
    task->awaited = true;
    if (task->streams && !task_has_ended(task)) {
        task_allow(task, UINT64_MAX);
        runners_dispatch(job->scheduler);
    }
    while (!task_has_ended(task) && monitor_wait(monitor, waiter, error))
        continue;
    enum task_state state = task->state;
    monitor_unlock(monitor);

    if (state == TASK_FAILED)
        *error = *task->failure;
    return state == TASK_DONE && accept_output(job, task, error) ? task->output : NULL;
}
