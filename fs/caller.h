/* What /proc says of the process, or thread, that sent a request. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/digest.h"

struct caller {
    char name[16];
    pid_t group;
    dev_t terminal;   /* 0 if it has none */
    uint64_t ignored; /* a set of signals */
    uint64_t started;
};

/* Fails for a process that we cannot see, such as one from another PID namespace. */
bool caller_read(pid_t pid, struct caller *process);

/* The kernel keeps only the start of a long name. */
bool caller_is_named(const struct caller *process, const char *name);
bool caller_ignores(const struct caller *process, int signal);

/* Whether its terminal hands over single keys, as it does for a line editor. */
bool caller_terminal_is_raw(const struct caller *process);

/* Its standard error, opened so that no write waits, if that is this user's terminal; or -1. */
int caller_open_error_terminal(pid_t pid, uid_t user);

/* The same for all threads of a process, and for no other process. */
struct digest caller_identity(pid_t pid);

/* Whether a signal that means "stop" waits for it. True also for a process that we cannot see. */
bool caller_is_told_to_stop(pid_t pid);

/* Whether it is a tail that was given -f, -F or --follow. */
bool caller_is_following(pid_t pid);

/* The process that a thread belongs to; 0 if we cannot see it. */
pid_t caller_process(pid_t thread);

bool caller_is_our_thread(pid_t pid);
