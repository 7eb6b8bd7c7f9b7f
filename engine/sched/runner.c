#include "sched/runner.h"

#include <inttypes.h>

#include "base/clock.h"
#include "sched/admission.h"
#include "sched/attempt.h"
#include "sched/task_result.h"
#include "sched/trace.h"
#include "sched/untracked.h"

enum {
    MOST_ATTEMPTS = 4,
    OBSERVED_SLACK = 8 << 10
};

#define REVIEW_INTERVAL (60 * MILLISECOND)
#define IDLE_LIFETIME (5 * SECOND)

struct runner {
    struct scheduler *scheduler;
    struct list member;
    pthread_cond_t wake;
    struct task *task;
    struct evaluation *expected; /* it is to start a worker for this, ahead of any task */
    uint64_t evaluation_id;      /* whose worker it keeps */
    struct process *worker;      /* changed only by its own thread, under the monitor */
    bool can_reuse;              /* its worker may serve another evaluation */
    size_t observed_limit;       /* 0 until the worker has done a task */
    struct trace trace;
};

static void stop_worker(struct runner *runner, int *status) {
    struct process *worker = runner->worker;

    monitor_lock(&runner->scheduler->monitor);
    runner->worker = NULL;
    runner->can_reuse = false;
    if (runner->task)
        runner->task->worker = NULL;
    monitor_unlock(&runner->scheduler->monitor);
    if (worker)
        process_free(worker, status);
}

static bool is_killed(struct runner *runner) {
    monitor_lock(&runner->scheduler->monitor);
    bool killed = task_is_killed(runner->task);
    monitor_unlock(&runner->scheduler->monitor);
    return killed;
}

static bool replace_worker(struct runner *runner, struct evaluation *evaluation,
                           struct error *error) {
    struct scheduler *scheduler = runner->scheduler;

    stop_worker(runner, NULL);

    struct process *worker =
        scheduler->backend->start_worker(scheduler->backend, evaluation, error);
    monitor_lock(&scheduler->monitor);
    runner->worker = worker;
    runner->evaluation_id = evaluation->id;
    runner->observed_limit = 0;
    if (runner->task)
        runner->task->worker = worker;
    if (worker && runner->task && task_is_killed(runner->task))
        process_hang_up(worker);
    monitor_unlock(&scheduler->monitor);
    return worker;
}

static bool reuse_worker(struct runner *runner, struct evaluation *evaluation) {
    if (!runner->can_reuse || !process_reuse(runner->worker, evaluation))
        return false;
    monitor_lock(&runner->scheduler->monitor);
    runner->evaluation_id = evaluation->id;
    monitor_unlock(&runner->scheduler->monitor);
    return true;
}

static bool ensure_worker(struct runner *runner, struct evaluation *evaluation,
                          struct error *error) {
    bool has_worker = runner->evaluation_id == evaluation->id
                          ? runner->worker && !process_has_ended(runner->worker) &&
                                untracked_may_share(runner->task, runner->worker)
                          : reuse_worker(runner, evaluation);

    return has_worker || replace_worker(runner, evaluation, error);
}

static void explain_deaths(const struct task *task, int status, struct error *error) {
    const struct step *step = task->part.step;

    error_format(error, EIO, "partition %" PRIu64 " of %s failed on all %d attempts: its worker ",
                 task->part.partition, step_title(step), MOST_ATTEMPTS);
    process_describe_end(status, error);
}

static void set_concurrency(struct scheduler *scheduler, uint64_t concurrency) {
    monitor_lock(&scheduler->monitor);
    scheduler->concurrency = concurrency;
    runners_dispatch(scheduler);
    monitor_unlock(&scheduler->monitor);
}

static uint64_t await_room(struct task *task) {
    struct scheduler *scheduler = task->job->scheduler;
    pthread_cond_t resumed = PTHREAD_COND_INITIALIZER;

    monitor_lock(&scheduler->monitor);
    if (task->room <= blob_size(task->output) && !task_is_killed(task)) {
        admission_leave(task);
        task_pause(task, &resumed);
        runners_dispatch(scheduler);
    }
    while (task->paused)
        monitor_sleep(&scheduler->monitor, &resumed, 0);
    uint64_t room = task->room;
    monitor_unlock(&scheduler->monitor);

    pthread_cond_destroy(&resumed);
    return room;
}

/*
 * An output depends on all that its worker has ever read, since a function may have kept it. Where
 * each task reads other files, only a fresh worker keeps that from growing with every task.
 */
static void retire_if_worn(struct runner *runner, size_t observed_size) {
    if (!runner->observed_limit)
        runner->observed_limit = 2 * observed_size + OBSERVED_SLACK;
    else if (observed_size > runner->observed_limit)
        stop_worker(runner, NULL);
}

/* A live file that was rotated under the task's hands can be found again. */
static bool was_overtaken(const struct task *task, const struct error *error) {
    vector_each (node, &task->stage.nodes)
        if (error->code == ESTALE && node->kind == STEP_FILES &&
            source_split_is_live(node->part.step->source, node->part.partition))
            return true;
    return false;
}

/* A Python exception would only happen again. A worker's death may have been bad luck. */
static struct blob *compute(struct runner *runner, struct task *task, struct error *error) {
    bool may_refuse = true;

    for (unsigned number = 0;; number++) {
        struct attempt attempt = {.task = task,
                                  .number = number,
                                  .may_refuse = may_refuse,
                                  .set_concurrency = set_concurrency,
                                  .await_room = await_room};
        struct blob *output = NULL;

        if (ensure_worker(runner, task->job->evaluation, error) &&
            attempt_run(&attempt, runner->worker, error))
            output = task_result_of_task(&attempt, error);
        attempt_release(&attempt);
        task->reads_stores |= attempt.resumes_store;
        may_refuse &= !attempt.was_refused;
        if (attempt.worker_is_sound) {
            retire_if_worn(runner, attempt.observed_size);
            if (attempt.was_refused)
                number--;
            else if (output || !was_overtaken(task, error) || number + 1 >= MOST_ATTEMPTS)
                return output;
            continue;
        }

        int status = 0;
        bool died = error->code == EPIPE && !is_killed(runner);
        bool restarts = died && runner->worker && process_needs_restart(runner->worker);
        bool was_reused = died && runner->worker && runner->worker->is_reused;
        stop_worker(runner, died ? &status : NULL);
        if (restarts || (was_reused && process_made_way(status))) {
            number--; /* That is no failed attempt, and the next worker will not end so. */
            continue;
        }
        if (died && number + 1 < MOST_ATTEMPTS) {
            runner->scheduler->counters.task_retries++;
            continue;
        }

        if (died)
            explain_deaths(task, status, error);
        else if (error->code == EPIPE)
            error_format(error, EIO, "the task was cancelled");
        return NULL;
    }
}

/* Called, and returns, under the monitor. */
static void replan(struct task *task) {
    struct scheduler *scheduler = task->job->scheduler;

    task_restart(task);
    runners_dispatch(scheduler);
    monitor_unlock(&scheduler->monitor);
    scheduler->replan(task);
    monitor_lock(&scheduler->monitor);
}

/* Stored records no longer know their lines, so an error is left for computing them to meet. */
static void settle_failure(struct task *task, const struct error *error) {
    bool is_wanted = !task->cancelled;

    if (is_wanted && task->apart == APART_AWAITED) {
        task->apart = APART_DONE;
        replan(task);
    } else if (is_wanted && store_is_apart(task->part)) {
        task_succeed(task, blob_new());
    } else if (is_wanted && task->reads_stores) {
        task->avoids_stores = true;
        replan(task);
    } else {
        task_fail(task, error);
    }
}

static struct blob *make_output(struct runner *runner, struct task *task, struct error *error) {
    if (task->apart == APART_AWAITED) {
        error_format(error, EAGAIN, "the task has yet to be planned");
        return NULL;
    }
    if (!task_needs_worker(task))
        return task_result_of_barrier(task, error);

    struct blob *output = compute(runner, task, error);
    vector_each (input, &task->inputs)
        if (!output && (*input)->output->is_unchecked && !is_killed(runner))
            store_verify((*input)->part, runner->scheduler->results.cache);
    return output;
}

/* Called, and returns, under the monitor. */
static void run_task(struct runner *runner) {
    struct scheduler *scheduler = runner->scheduler;
    struct task *task = runner->task;
    struct error error;

    monitor_unlock(&scheduler->monitor);
    struct blob *output = make_output(runner, task, &error);
    if (output)
        trace_task(&runner->trace, task, runner->worker);
    monitor_lock(&scheduler->monitor);

    /* A cancellation that came too late has still hung up on the worker. */
    if (task_is_killed(task))
        runner->evaluation_id = 0;
    runner->can_reuse = runner->evaluation_id && runner->worker && !runner->worker->is_tainted;
    runner->task = NULL;
    task->worker = NULL;
    list_remove(&runner->member);
    list_prepend(&scheduler->idle_runners, &runner->member);
    admission_leave(task);

    if (output)
        task_succeed(task, output);
    else if (task->preempted && !task->cancelled)
        task_requeue(task);
    else
        settle_failure(task, &error);
    runners_dispatch(scheduler);
}

/* Called, and returns, under the monitor. A task will meet any failure again. */
static void start_expected_worker(struct runner *runner) {
    struct evaluation *evaluation = runner->expected;
    struct error ignored;

    runner->expected = NULL;
    monitor_unlock(&runner->scheduler->monitor);
    if (!reuse_worker(runner, evaluation))
        replace_worker(runner, evaluation, &ignored);
    evaluation_release(evaluation);
    monitor_lock(&runner->scheduler->monitor);
}

static bool has_work(const struct runner *runner) {
    return runner->task || runner->expected;
}

/* There may be more runners than places for a while, since a killed task loses its place first. */
static bool has_spare_runners(const struct scheduler *scheduler) {
    return scheduler->runner_count > PLACES_PER_WORKER * scheduler->concurrency + scheduler->paused;
}

static void run_runner(void *argument) {
    struct runner *runner = argument;
    struct scheduler *scheduler = runner->scheduler;

    monitor_lock(&scheduler->monitor);
    while (has_work(runner)) {
        (runner->expected ? start_expected_worker : run_task)(runner);

        int64_t deadline = clock_now() + (has_spare_runners(scheduler) ? 0 : IDLE_LIFETIME);
        while (!has_work(runner) && !scheduler->monitor.stopping && clock_now() < deadline)
            monitor_sleep(&scheduler->monitor, &runner->wake, deadline);
    }
    list_remove(&runner->member);
    scheduler->runner_count--;
    monitor_unlock(&scheduler->monitor);

    stop_worker(runner, NULL);
    pthread_cond_destroy(&runner->wake);
    free(runner);
}

/* Whether giving it to another evaluation would cost no warm worker. */
static bool is_free(const struct runner *runner) {
    return !runner->evaluation_id || runner->can_reuse;
}

/* One that does not serve the evaluation. Up to `most` runners, the others stay warm for their own.
 */
static struct runner *find_spare_runner(struct scheduler *scheduler,
                                        const struct evaluation *evaluation, uint64_t most,
                                        struct error *error) {
    struct runner *spare = NULL;

    list_each (member, &scheduler->idle_runners) {
        struct runner *runner = CONTAINER_OF(member, struct runner, member);

        if (runner->evaluation_id != evaluation->id && (!spare || !is_free(spare)))
            spare = runner;
    }
    if (spare && (is_free(spare) || scheduler->runner_count >= most))
        return spare;

    struct runner *runner = NEW(struct runner);
    runner->scheduler = scheduler;
    list_init(&runner->member);
    pthread_cond_init(&runner->wake, NULL);
    if (!monitor_start_thread(&scheduler->monitor, run_runner, runner, error)) {
        pthread_cond_destroy(&runner->wake);
        free(runner);
        return spare;
    }
    scheduler->runner_count++;
    return runner;
}

static struct runner *find_runner(struct scheduler *scheduler, const struct evaluation *evaluation,
                                  struct error *error) {
    list_each (member, &scheduler->idle_runners)
        if (CONTAINER_OF(member, struct runner, member)->evaluation_id == evaluation->id)
            return CONTAINER_OF(member, struct runner, member);
    return find_spare_runner(scheduler, evaluation, 2 * scheduler->concurrency, error);
}

void runners_expect(struct scheduler *scheduler, struct evaluation *evaluation, uint64_t count) {
    struct error ignored;

    if (scheduler->running || scheduler->monitor.stopping || scheduler->options->master)
        return;
    for (count = MIN(count, scheduler->concurrency); count; count--) {
        struct runner *runner =
            find_spare_runner(scheduler, evaluation, scheduler->concurrency, &ignored);

        if (!runner || runner->expected)
            return;
        runner->expected = evaluation_retain(evaluation);
        runner->evaluation_id = evaluation->id;
        list_remove(&runner->member);
        list_prepend(&scheduler->idle_runners, &runner->member);
        pthread_cond_signal(&runner->wake);
    }
}

static void start_task(struct task *task) {
    struct scheduler *scheduler = task->job->scheduler;
    struct error error;

    if (task->paused) {
        task_resume(task);
        return;
    }

    struct runner *runner = find_runner(scheduler, task->job->evaluation, &error);
    if (!runner) {
        admission_leave(task);
        task_fail(task, &error);
        return;
    }

    task->state = TASK_RUNNING;
    task->worker = runner->worker;
    runner->task = task;
    list_remove(&runner->member);
    list_append(&scheduler->busy_runners, &runner->member);
    pthread_cond_signal(&runner->wake);
}

static void run_starvation_timer(void *argument) {
    struct scheduler *scheduler = argument;
    struct error ignored;

    monitor_lock(&scheduler->monitor);
    while (admission_may_starve(scheduler) && !scheduler->monitor.stopping) {
        struct waiter tick = {.deadline = clock_now() + REVIEW_INTERVAL};

        while (monitor_wait(&scheduler->monitor, &tick, &ignored))
            continue;
        admission_review(scheduler);
        runners_dispatch(scheduler);
    }
    scheduler->has_starvation_timer = false;
    monitor_unlock(&scheduler->monitor);
}

void runners_dispatch(struct scheduler *scheduler) {
    struct error ignored;

    ASSERT(monitor_is_held(&scheduler->monitor));
    if (scheduler->monitor.stopping)
        return;
    for (struct task *task; (task = admission_next(scheduler));)
        start_task(task);

    cache_set_busy(scheduler->results.cache, scheduler->running > 0);
    if (!scheduler->has_starvation_timer && admission_may_starve(scheduler))
        scheduler->has_starvation_timer =
            monitor_start_thread(&scheduler->monitor, run_starvation_timer, scheduler, &ignored);
}

void runners_stop(struct scheduler *scheduler) {
    list_each (member, &scheduler->busy_runners)
        task_cancel(CONTAINER_OF(member, struct runner, member)->task);
    list_each (member, &scheduler->idle_runners)
        pthread_cond_signal(&CONTAINER_OF(member, struct runner, member)->wake);
}

void runners_list_pids(struct scheduler *scheduler, struct buffer *out) {
    struct list *lists[] = {&scheduler->busy_runners, &scheduler->idle_runners};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        list_each (member, lists[i]) {
            const struct runner *runner = CONTAINER_OF(member, struct runner, member);
            const struct process *worker = runner->worker;
            bool killed = runner->task ? task_is_killed(runner->task) : !runner->evaluation_id;

            if (worker && worker->pid && !killed)
                buffer_format(out, " %d", (int)worker->pid);
        }
    }
}
