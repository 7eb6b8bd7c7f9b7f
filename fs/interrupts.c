#include "interrupts.h"

#include <pthread.h>

#include "base/clock.h"
#include "caller.h"

#define CHECK_INTERVAL (20 * MILLISECOND)
#define PATIENCE (500 * MILLISECOND) /* with a thread that has been interrupted */
#define STRANGER_PATIENCE (3 * SECOND)

struct interrupts {
    struct engine *engine;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list watched;
    bool stopping;
};

static void abandon(struct interruptible *wait) {
    fuse_req_t fuse = atomic_exchange(&wait->unanswered, NULL);

    if (fuse)
        fuse_reply_err(fuse, EINTR);
}

/*
 * There is no telling which signal has come to a caller from outside our PID namespace. It is taken
 * for a harmless one at first, and for a fatal one if the wait goes on.
 */
static bool should_end(const struct interruptible *wait) {
    if (wait->for_any_signal)
        return true;
    return wait->caller ? caller_is_told_to_stop(wait->caller)
                        : clock_now() - wait->signalled_at >= STRANGER_PATIENCE;
}

static void check_callers(struct interrupts *interrupts) {
    for (struct list *member = interrupts->watched.next, *next; member != &interrupts->watched;
         member = next) {
        struct interruptible *wait = CONTAINER_OF(member, struct interruptible, member);

        next = member->next;
        if (!wait->interrupted_at && should_end(wait)) {
            wait->interrupted_at = clock_now();
            engine_interrupt(interrupts->engine, &wait->waiter);
        } else if (wait->interrupted_at && clock_now() - wait->interrupted_at >= PATIENCE) {
            list_remove(member);
            if (wait->may_abandon)
                abandon(wait);
        }
    }
}

static void *watch_callers(void *argument) {
    struct interrupts *interrupts = argument;

    pthread_mutex_lock(&interrupts->lock);
    while (!interrupts->stopping) {
        struct timespec next_check = clock_timespec(clock_now() + CHECK_INTERVAL);

        check_callers(interrupts);
        if (list_is_empty(&interrupts->watched))
            pthread_cond_wait(&interrupts->changed, &interrupts->lock);
        else
            pthread_cond_timedwait(&interrupts->changed, &interrupts->lock, &next_check);
    }
    pthread_mutex_unlock(&interrupts->lock);
    return NULL;
}

struct interrupts *interrupts_new(struct engine *engine, struct error *error) {
    struct interrupts *interrupts = NEW(struct interrupts);
    pthread_condattr_t monotonic;

    interrupts->engine = engine;
    list_init(&interrupts->watched);
    pthread_mutex_init(&interrupts->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&interrupts->changed, &monotonic);

    errno = pthread_create(&interrupts->thread, NULL, watch_callers, interrupts);
    if (errno) {
        error_format_system(error, "cannot start a thread");
        free(interrupts);
        return NULL;
    }
    return interrupts;
}

void interrupts_free(struct interrupts *interrupts) {
    pthread_mutex_lock(&interrupts->lock);
    interrupts->stopping = true;
    pthread_cond_signal(&interrupts->changed);
    pthread_mutex_unlock(&interrupts->lock);

    pthread_join(interrupts->thread, NULL);
    free(interrupts);
}

void interruptible_init(struct interruptible *wait, fuse_req_t fuse, pid_t caller) {
    *wait = (struct interruptible){.caller = caller, .unanswered = fuse};
    list_init(&wait->member);
}

void interrupts_watch(struct interrupts *interrupts, struct interruptible *wait) {
    pthread_mutex_lock(&interrupts->lock);
    wait->signalled_at = wait->signalled_at ?: clock_now();
    list_remove(&wait->member);
    list_append(&interrupts->watched, &wait->member);
    pthread_cond_signal(&interrupts->changed);
    pthread_mutex_unlock(&interrupts->lock);
}

void interrupts_ignore(struct interrupts *interrupts, struct interruptible *wait) {
    pthread_mutex_lock(&interrupts->lock);
    list_remove(&wait->member);
    pthread_mutex_unlock(&interrupts->lock);
}
