/*
 * Decides which of the kernel's interrupts end a wait.
 *
 * The kernel sends one for any signal, and programs do not expect a harmless SIGALRM to make stat()
 * fail. But it sends only one a request, so a caller whose first signal was harmless is watched
 * from then on, or not even SIGKILL would free it.
 *
 * A thread that is inside a system call on a stalled input cannot be interrupted at all. Its
 * request is answered without it, and what it finds in the end is thrown away.
 */
#pragma once

#include "base/list.h"
#include "engine.h"
#include "libfuse.h"

struct interrupts;

struct interrupts *interrupts_new(struct engine *engine, struct error *error);
void interrupts_free(struct interrupts *interrupts);

/* A wait on behalf of a caller. */
struct interruptible {
    struct waiter waiter;
    pid_t caller;
    _Atomic(fuse_req_t) unanswered; /* whoever takes it from here replies */
    atomic_bool for_any_signal;     /* it ends as a read of a pipe does */
    bool may_abandon;               /* we may take it */
    int64_t signalled_at, interrupted_at;
    struct list member; /* among the watched */
};

void interruptible_init(struct interruptible *wait, fuse_req_t fuse, pid_t caller);

/* From now until interrupts_ignore(), the wait ends as soon as its caller is told to stop. */
void interrupts_watch(struct interrupts *interrupts, struct interruptible *wait);
void interrupts_ignore(struct interrupts *interrupts, struct interruptible *wait);
