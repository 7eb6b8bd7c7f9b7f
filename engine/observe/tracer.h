/*
 * Threads that use ptrace for the two things that the filter cannot do. Each lasts as long as the
 * processes that it traces. Both functions return once it has attached, or false if it may not.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * A signal whose handler lacks SA_RESTART fails a call with EINTR while the filter holds it, and
 * nobody expects that of stat(). From now until they run another program, this process and its
 * forks have such calls started again. Calls that it could have seen interrupted without us are
 * left alone.
 */
bool tracer_restart_calls(pid_t process);

/* Says whether the call that a thread is being let into may wait, as connect() does. */
void tracer_set_may_wait(pid_t thread, long call, bool may_wait);

/*
 * Follows the next child of a thread, with all that it starts, and writes a line to `reports` for
 * each event before the process goes on or its parent hears of it. It takes over the descriptor.
 *
 *     \0rddfs fork PID PARENT EARLIER    the parent's last child, if it has not waited for that; or
 * 0 \0rddfs exec PID WORD\tWORD\t      the start of its command line \0rddfs exit PID STATUS
 * BACKGROUND as the shell's $?; whether a shell started it with &
 */
bool tracer_follow_child(pid_t thread, int reports);
