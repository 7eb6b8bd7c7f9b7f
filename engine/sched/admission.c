#include "sched/admission.h"

#include "base/clock.h"

#define STARVING (250 * MILLISECOND)
#define STUCK SECOND
#define EXPRESS_TURN (500 * MILLISECOND)

/* A paused task keeps its worker, so a job that is far ahead of its reader starts no more. */
static bool is_held_back(const struct task *task) {
    const struct job *job = task->job;

    return task->streams && !task->awaited && !task->paused && job->paused &&
           job->running + job->paused >= job->scheduler->concurrency;
}

static struct task *first_ready(struct job *job) {
    list_each (member, &job->ready)
        if (!is_held_back(CONTAINER_OF(member, struct task, member)))
            return CONTAINER_OF(member, struct task, member);
    return NULL;
}

/* Whether as many tasks as there are workers have been running for long. */
static bool is_clogged(struct scheduler *scheduler, int64_t now) {
    uint64_t stuck = 0;

    list_each (member, &scheduler->placed)
        stuck += now - CONTAINER_OF(member, struct task, member)->placed_at >= STUCK;
    return stuck >= scheduler->concurrency;
}

/* Among equals, the queue's order makes them take turns. */
static struct task *choose_ordinary(struct scheduler *scheduler) {
    bool full = scheduler->running >= scheduler->concurrency;
    int64_t now = clock_now();
    struct task *best = NULL;

    list_each (member, &scheduler->queue) {
        struct job *job = CONTAINER_OF(member, struct job, queue_member);

        if (full &&
            (job->running || (now - job->last_served < STARVING && !is_clogged(scheduler, now))))
            continue;
        if (!best || job->running < best->job->running)
            best = first_ready(job) ?: best;
    }
    return best;
}

/* Of the jobs that have had the fewest turns, the newest: the likeliest to be a short one. */
static bool outranks(const struct job *job, const struct job *other) {
    int64_t turns = job->express_time / EXPRESS_TURN, theirs = other->express_time / EXPRESS_TURN;

    return turns != theirs ? turns < theirs : job->id > other->id;
}

/* A task that is run for its effects must not be run twice, so it waits for another place. */
static struct task *choose_express(struct scheduler *scheduler) {
    struct task *best = NULL;

    list_each (member, &scheduler->queue) {
        struct job *job = CONTAINER_OF(member, struct job, queue_member);
        struct task *task = job->running ? NULL : first_ready(job);

        if (task && !(task->part.step->flags & STEP_VOLATILE) &&
            (!best || outranks(job, best->job)))
            best = task;
    }
    return best;
}

static struct task *place(struct task *task) {
    struct job *job = task->job;

    ASSERT(!task->placed_at && (task->state == TASK_READY || task->paused));
    task_dequeue(task);
    list_append(&job->scheduler->placed, &task->member);
    task->placed_at = clock_now();
    job->scheduler->running++;
    job->running++;
    job->stage = task->part.step;
    return task;
}

struct task *admission_next(struct scheduler *scheduler) {
    size_t ordinary = scheduler->running - (scheduler->express != NULL);
    struct task *task = NULL;

    if (ordinary + 1 < PLACES_PER_WORKER * scheduler->concurrency) {
        task = choose_ordinary(scheduler);

        /* An ordinary place that nobody wants saves the express task from being killed. */
        if (!task)
            scheduler->express = NULL;
    } else if (!scheduler->express) {
        task = scheduler->express = choose_express(scheduler);
    }
    return task ? place(task) : NULL;
}

void admission_leave(struct task *task) {
    struct job *job = task->job;

    if (!task->placed_at)
        return;
    ASSERT(monitor_is_held(&job->scheduler->monitor) && job->running);
    job->last_served = clock_now();
    if (task == job->scheduler->express) {
        job->express_time += job->last_served - task->placed_at;
        job->scheduler->express = NULL;
    }
    list_remove(&task->member);
    task->placed_at = 0;
    job->scheduler->running--;
    job->running--;
}

bool admission_may_starve(struct scheduler *scheduler) {
    list_each (member, &scheduler->queue) {
        struct job *job = CONTAINER_OF(member, struct job, queue_member);

        if (!job->running && first_ready(job))
            return true;
    }
    return false;
}

/* A killed task normally ends at once, but its runner may be stuck on an input that has stalled. */
static void reclaim_places(struct scheduler *scheduler) {
    for (struct list *member = scheduler->placed.next; member != &scheduler->placed;) {
        struct task *task = CONTAINER_OF(member, struct task, member);

        member = member->next;
        if (task_is_killed(task))
            admission_leave(task);
    }
}

/* Turns grow with each round, so a task of any length is given enough in the end. */
void admission_review(struct scheduler *scheduler) {
    reclaim_places(scheduler);

    struct task *holder = scheduler->express, *rival = holder ? choose_express(scheduler) : NULL;
    if (rival && holder->job->express_time + clock_now() - holder->placed_at >=
                     EXPRESS_TURN + 2 * rival->job->express_time)
        task_preempt(holder);
}
