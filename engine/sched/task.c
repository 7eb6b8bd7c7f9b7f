#include "sched/task.h"

#include "base/assertion.h"
#include "base/clock.h"

/* Lineages are too deep for recursion, so whatever spreads along them goes through one of these. */
struct worklist {
    VECTOR(struct task *) tasks;
};

static bool is_locked(const struct job *job) {
    return monitor_is_held(&job->scheduler->monitor);
}

static struct task *make(struct job *job, struct part part) {
    struct task *task = NEW(struct task);

    ASSERT(is_locked(job));
    *task = (struct task){.job = job, .part = part, .wants = 1};
    task->serial = ++job->scheduler->last_serial;
    list_init(&task->member);
    job->references++;
    return task;
}

struct task *task_new(struct job *job, struct part part, struct digest identity) {
    struct task *task = make(job, part);

    task->identity = identity;
    if (!(part.step->flags & STEP_VOLATILE))
        map_put(&job->scheduler->tasks, identity, task);
    return task;
}

struct task *task_new_done(struct job *job, struct part part, struct blob *output) {
    struct task *task = make(job, part);

    task->state = TASK_DONE;
    task->output = output;
    return task;
}

void task_withdraw(struct task *task) {
    struct map *tasks = &task->job->scheduler->tasks;

    if (map_get(tasks, task->identity) == task)
        map_remove(tasks, task->identity);
}

static void unlink_task(struct task *task) {
    list_remove(&task->member);
    if (list_is_empty(&task->job->ready))
        list_remove(&task->job->queue_member);
}

void task_dequeue(struct task *task) {
    struct job *job = task->job;

    list_remove(&job->queue_member);
    list_append(&job->scheduler->queue, &job->queue_member);
    unlink_task(task);
}

void task_pause(struct task *task, pthread_cond_t *condition) {
    ASSERT(task->state == TASK_RUNNING && !task->placed_at && !task->paused);
    task->paused = condition;
    task->job->paused++;
    task->job->scheduler->paused++;
}

void task_resume(struct task *task) {
    pthread_cond_signal(task->paused);
    task->paused = NULL;
    task->job->paused--;
    task->job->scheduler->paused--;
}

void task_cancel(struct task *task) {
    ASSERT(is_locked(task->job) && task->state == TASK_RUNNING);
    task->cancelled = true;
    if (task->worker)
        process_hang_up(task->worker);
    if (task->paused) {
        unlink_task(task);
        task_resume(task);
    }
}

void task_preempt(struct task *task) {
    task->preempted = true;
    if (task->worker)
        process_hang_up(task->worker);
}

static void stop_waiting(struct task *task, struct task *input) {
    for (size_t i = input->dependents.count; i--;) {
        if (input->dependents.items[i] == task) {
            input->dependents.items[i] = vector_pop(&input->dependents);
            return;
        }
    }
}

static void drop_inputs(struct task *task, struct worklist *unwanted) {
    vector_each (input, &task->inputs) {
        stop_waiting(task, *input);
        vector_push(&unwanted->tasks, *input);
    }
    vector_release(&task->inputs);
    stage_release(&task->stage);
    store_plan_release(&task->stores);
}

static void destroy(struct task *task, struct worklist *unwanted) {
    struct job *job = task->job;

    ASSERT(task->state != TASK_RUNNING && !task->dependents.count);
    job->total -= task->counted && !task_has_ended(task);
    unlink_task(task);
    drop_inputs(task, unwanted);
    vector_release(&task->dependents);
    blob_release(task->output);
    free(task->failure);
    free(task);
    job_release(job);
}

static void unwant_all(struct worklist *unwanted) {
    while (unwanted->tasks.count) {
        struct task *task = vector_pop(&unwanted->tasks);

        ASSERT(is_locked(task->job) && task->wants);
        if (--task->wants)
            continue;
        task_withdraw(task);
        if (task->state == TASK_RUNNING)
            task_cancel(task);
        else
            destroy(task, unwanted);
    }
    vector_release(&unwanted->tasks);
}

void task_unwant(struct task *task) {
    struct worklist unwanted = {0};

    vector_push(&unwanted.tasks, task);
    unwant_all(&unwanted);
}

void task_restart(struct task *task) {
    struct worklist unwanted = {0};

    ASSERT(is_locked(task->job) && task->state == TASK_RUNNING && !task->placed_at);
    task->state = TASK_PLANNING;
    task->wants++;
    task->job->total -= task->counted;
    task->counted = task->reads_stores = false;
    drop_inputs(task, &unwanted);
    unwant_all(&unwanted);
}

void task_add_input(struct task *task, struct task *input) {
    ASSERT(is_locked(task->job) && task->state == TASK_PLANNING && input->wants);
    vector_push(&task->inputs, input);
}

/* Jobs run their tasks in the order asked for. A task that was waiting goes first, by age: it frees
 * the outputs that it pins. */
static void enqueue(struct task *task, bool was_waiting) {
    struct job *job = task->job;
    struct list *before = &job->ready;

    if (list_is_empty(&job->ready)) {
        list_append(&job->scheduler->queue, &job->queue_member);
        job->last_served = clock_now();
    }
    if (was_waiting && !list_is_empty(&job->ready) &&
        CONTAINER_OF(job->ready.previous, struct task, member)->serial > task->serial) {
        before = job->ready.next;
        while (CONTAINER_OF(before, struct task, member)->serial < task->serial)
            before = before->next;
    }
    list_append(before, &task->member);
}

static void make_ready(struct task *task, bool was_waiting) {
    ASSERT(task->state == TASK_WAITING || task->state == TASK_RUNNING);
    enqueue(task, was_waiting);
    task->state = TASK_READY;
}

void task_requeue(struct task *task) {
    task->preempted = false;
    make_ready(task, true);
}

void task_allow(struct task *task, uint64_t room) {
    task->room = MAX(task->room, room);
    if (task->paused && list_is_empty(&task->member) && task->room > blob_size(task->output))
        enqueue(task, true);
}

/* Blocks are read side by side, yet the failure to report is the one that reading them in order
 * would meet. NULL while that is not known. */
static const struct error *first_failure(const struct task *task) {
    vector_each (input, &task->inputs) {
        if ((*input)->state == TASK_FAILED)
            return (*input)->failure;
        if ((*input)->state != TASK_DONE && (*input)->part.step->is_on_grid)
            break;
    }
    return NULL;
}

void task_submit(struct task *task) {
    const struct error *failure = first_failure(task);

    ASSERT(is_locked(task->job) && task->state == TASK_PLANNING && !task->missing_inputs);
    if (failure) {
        task_fail(task, failure);
        return;
    }

    vector_each (input, &task->inputs) {
        task->doomed |= (*input)->state == TASK_FAILED;
        task->missing_inputs += (*input)->state != TASK_DONE;
        if (!task_has_ended(*input))
            vector_push(&(*input)->dependents, task);
    }
    task->counted = task_needs_worker(task);
    task->job->total += task->counted;
    task->state = TASK_WAITING;
    if (!task->missing_inputs)
        make_ready(task, false);
}

/* Holds it for the moment, so that letting go of it is what frees it if it was cancelled. */
static void end(struct task *task, enum task_state state, struct worklist *unwanted) {
    ASSERT(is_locked(task->job) && !task_has_ended(task) && !task->placed_at);
    task->state = state;
    task->wants++;
    vector_push(&unwanted->tasks, task);
    if (state == TASK_FAILED || !task_is_barrier(task))
        drop_inputs(task, unwanted);
    if (task->awaited)
        monitor_wake(&task->job->scheduler->monitor);
}

static void fail_alone(struct task *task, const struct error *error, struct worklist *unwanted) {
    task->failure = NEW(struct error);
    *task->failure = *error;
    task->job->total -= task->counted;
    task_withdraw(task);
    end(task, TASK_FAILED, unwanted);
}

/* Tells those that wait for a task that it has ended, and so on for those that then fail. */
static void pass_on(struct task *task, struct worklist *unwanted) {
    struct worklist ended = {0};

    vector_push(&ended.tasks, task);
    while (ended.tasks.count) {
        struct task *input = vector_pop(&ended.tasks);
        __auto_type dependents = input->dependents;

        memset(&input->dependents, 0, sizeof input->dependents);
        vector_each (each, &dependents) {
            struct task *dependent = *each;

            dependent->doomed |= input->state == TASK_FAILED;
            const struct error *failure = dependent->doomed ? first_failure(dependent) : NULL;
            if (failure) {
                fail_alone(dependent, failure, unwanted);
                vector_push(&ended.tasks, dependent);
            } else if (!dependent->doomed && --dependent->missing_inputs == 0) {
                make_ready(dependent, true);
            }
        }
        vector_release(&dependents);
    }
    vector_release(&ended.tasks);
}

void task_succeed(struct task *task, struct blob *output) {
    struct worklist unwanted = {0};

    ASSERT(task->state == TASK_PLANNING || task->state == TASK_RUNNING);
    blob_release(task->output);
    task->output = output;
    task->job->done += task->counted;
    end(task, TASK_DONE, &unwanted);
    pass_on(task, &unwanted);
    unwant_all(&unwanted);
}

void task_fail(struct task *task, const struct error *error) {
    struct worklist unwanted = {0};

    fail_alone(task, error, &unwanted);
    pass_on(task, &unwanted);
    unwant_all(&unwanted);
}
