#include "sched/task.h"

#include "base/clock.h"

/* Lineages are too deep for recursion, so whatever spreads along them goes through one of these. */
struct worklist {
    VECTOR(struct task *) tasks;
};

struct task *task_new(struct job *job, struct part part, struct digest identity) {
    struct scheduler *scheduler = job->scheduler;
    struct task *task = NEW(struct task);

    *task = (struct task){.job = job, .part = part, .identity = identity, .wants = 1};
    task->serial = ++scheduler->last_serial;
    list_init(&task->member);
    job->references++;
    if (!(part.step->flags & STEP_VOLATILE))
        map_put(&scheduler->tasks, identity, task);
    return task;
}

enum storage_level task_level(const struct task *task) {
    enum storage_level level = step_level(task->part.step);

    return level == STORAGE_NONE ? STORAGE_MEMORY_AND_DISK : level;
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
}

static void destroy(struct task *task, struct worklist *unwanted) {
    struct job *job = task->job;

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

void task_add_input(struct task *task, struct task *input) {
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

void task_submit(struct task *task) {
    vector_each (input, &task->inputs) {
        if ((*input)->state == TASK_FAILED) {
            task_fail(task, (*input)->failure);
            return;
        }
    }

    vector_each (input, &task->inputs) {
        if ((*input)->state != TASK_DONE) {
            vector_push(&(*input)->dependents, task);
            task->missing_inputs++;
        }
    }
    task->counted = task_needs_worker(task);
    task->job->total += task->counted;
    task->state = TASK_WAITING;
    if (!task->missing_inputs)
        make_ready(task, false);
}

/* Holds it for the moment, so that letting go of it is what frees it if it was cancelled. */
static void end(struct task *task, enum task_state state, struct worklist *unwanted) {
    task->state = state;
    task->wants++;
    vector_push(&unwanted->tasks, task);
    if (state == TASK_FAILED || !task_is_barrier(task))
        drop_inputs(task, unwanted);
    if (task->watched)
        monitor_wake(&task->job->scheduler->monitor);
}

void task_succeed(struct task *task, struct blob *output) {
    struct worklist unwanted = {0};

    blob_release(task->output);
    task->output = output;
    task->job->done += task->counted;
    end(task, TASK_DONE, &unwanted);

    vector_each (dependent, &task->dependents)
        if (--(*dependent)->missing_inputs == 0)
            make_ready(*dependent, true);
    vector_release(&task->dependents);
    unwant_all(&unwanted);
}

void task_fail(struct task *task, const struct error *error) {
    struct worklist failing = {0}, unwanted = {0};

    vector_push(&failing.tasks, task);
    while (failing.tasks.count) {
        struct task *next = vector_pop(&failing.tasks);

        if (next->state == TASK_FAILED)
            continue;
        next->failure = NEW(struct error);
        *next->failure = *error;
        next->job->total -= next->counted;
        task_withdraw(next);
        end(next, TASK_FAILED, &unwanted);

        vector_each (dependent, &next->dependents)
            vector_push(&failing.tasks, *dependent);
        vector_release(&next->dependents);
    }
    vector_release(&failing.tasks);
    unwant_all(&unwanted);
}
