#include "request.h"

#include "caller.h"
#include "notices.h"

void request_begin(struct request *request, fuse_req_t fuse) {
    const struct fuse_ctx *context = fuse_req_ctx(fuse);

    request->fuse = fuse;
    request->mount = fuse_req_userdata(fuse);
    request->engine = request->mount->engine;
    request->caller = context->pid;
    request->from_owner = context->uid == request->mount->owner;
    request->error.code = 0;
    request->listening = request->signalled = false;
    interruptible_init(&request->wait, fuse, context->pid);
}

bool request_end(struct request *request, int code) {
    bool unanswered = atomic_exchange(&request->wait.unanswered, NULL);

    /* This also waits for an on_interrupt() that is under way. */
    if (unanswered)
        fuse_req_interrupt_func(request->fuse, NULL, NULL);
    if (request->signalled)
        interrupts_ignore(request->mount->interrupts, &request->wait);

    if (unanswered && code)
        fuse_reply_err(request->fuse, code);
    return unanswered && !code;
}

static void on_interrupt(fuse_req_t fuse, void *argument) {
    struct request *request = argument;

    (void)fuse;
    request->signalled = true;
    interrupts_watch(request->mount->interrupts, &request->wait);
}

struct waiter *request_waiter(struct request *request) {
    if (!request->listening)
        fuse_req_interrupt_func(request->fuse, on_interrupt, request);
    request->listening = true;
    return &request->wait.waiter;
}

void request_allow_abandoning(struct request *request) {
    request->wait.may_abandon = true;
    request_waiter(request);
}

int request_outcome(const struct request *request, bool succeeded) {
    return succeeded ? 0 : request->error.code;
}

int request_admit(const struct request *request) {
    pid_t caller = request->caller;

    if (caller && !notices_is_toucher(request) &&
        (caller_is_our_thread(caller) || engine_owns_process(request->engine, caller)))
        return EDEADLK;
    return 0;
}

bool request_may_read(const struct request *request, mode_t mode) {
    mode_t needed = S_ISDIR(mode) ? S_IROTH | S_IXOTH : S_IROTH;

    return request->from_owner || (mode & needed) == needed;
}
