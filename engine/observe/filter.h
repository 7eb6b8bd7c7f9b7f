/*
 * The seccomp filter that stops a process at each system call that names a path, until its observer
 * has looked, and the reading of such a call. It needs Linux 5.5.
 */
#pragma once

#include <linux/seccomp.h>

#include "base/buffer.h"
#include "observe/access.h"

/*
 * For the calling thread and all that it goes on to start, for good. Gives the listener, or -1 with
 * errno set. Without CAP_SYS_ADMIN the kernel demands no_new_privs, which `restricted` reports.
 */
int filter_install(bool *restricted);

/* Whether this process may read the other's memory, where its paths are. Sets errno if not. */
bool filter_can_read(pid_t pid);

/* False for a 32-bit program, whose calls have other numbers and are let through. */
bool filter_sees_program(const char *path);

/* Whether the filter may stop a call of this number. */
bool filter_holds_call(long number);

/* A call, with room for its paths. Zeroed, it is ready for use. */
struct filter_call {
    struct access access;
    struct buffer text, target;

    /* Of ACCESS_EXECUTE. */
    bool inherits_environment;
    struct buffer arguments; /* each but the first, and a line feed */
};

enum filter_result {
    FILTER_ACCESS,
    FILTER_HANDLER,   /* it sets a signal handler that would interrupt a call which is held */
    FILTER_NOTHING,   /* it reads nothing, or is bound to fail */
    FILTER_UNREADABLE /* the caller's memory is closed to us */
};

enum filter_result filter_decode(const struct seccomp_notif *notification,
                                 struct filter_call *call);
void filter_call_release(struct filter_call *call);
