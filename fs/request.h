/*
 * One request from the kernel, on the stack of the thread that serves it:
 *
 *     struct request request;
 *     request_begin(&request, fuse);
 *     int code = ...;                      an errno, or 0
 *     if (request_end(&request, code))
 *         fuse_reply_...(fuse, ...);
 */
#pragma once

#include "interrupts.h"
#include "libfuse.h"
#include "mount.h"

struct request {
    fuse_req_t fuse;
    const struct mount *mount;
    struct engine *engine;
    pid_t caller;
    bool from_owner; /* under allow_other, anyone else may only read */

    struct interruptible wait;
    bool listening, signalled;
    struct error error; /* for calls to the engine */
};

void request_begin(struct request *request, fuse_req_t fuse);

/*
 * For a request that may meet a stalled input: if its caller is told to stop, it may be answered
 * before request_end(). The kernel is then free to release whatever the request was about.
 */
void request_allow_abandoning(struct request *request);

/* Replies with the error, if there is one. True means that the caller must reply. */
bool request_end(struct request *request, int code);

/* For a call to the engine that may block. */
struct waiter *request_waiter(struct request *request);

/* The errno for a call to the engine that was given `&request->error`. */
int request_outcome(const struct request *request, bool succeeded);

/* EDEADLK for our own threads and scripts, which the answer might have to wait for. */
int request_admit(const struct request *request);

/* Whether the mode of a real file or folder lets this caller see into it. */
bool request_may_read(const struct request *request, mode_t mode);
