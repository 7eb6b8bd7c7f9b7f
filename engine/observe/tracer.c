#include "observe/tracer.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/assertion.h"
#include "base/file.h"
#include "base/map.h"
#include "observe/filter.h"

enum {
    PROC_PATH_SIZE = 64,
    PROC_FILE_LIMIT = 64 << 10,
    REPORTED_COMMAND_BYTES = 300,
    STATUS_BY_SIGNAL = 128,
    WAITER_SLOTS = 256
};

/* The threads that are in a call which may wait. One that loses its slot only has it restarted. */
static _Atomic uint64_t waiters[WAITER_SLOTS];

struct tracer {
    pid_t first;
    int reports; /* -1 unless it follows children */

    struct map parents;       /* by process that has been reported */
    struct map last_children; /* by process */
    struct map held;          /* new processes that have stopped before their parent has */
    struct buffer text, line;
};

static uint64_t waiter_of(pid_t thread, long call) {
    return (uint64_t)thread << 32 | (uint32_t)call;
}

void tracer_set_may_wait(pid_t thread, long call, bool may_wait) {
    _Atomic uint64_t *slot = &waiters[thread % WAITER_SLOTS];

    if (may_wait || *slot >> 32 == (uint64_t)thread)
        *slot = may_wait ? waiter_of(thread, call) : 0;
}

static long command(int request, pid_t thread, long argument) {
    return ptrace(request, thread, NULL, argument);
}

/* A signal is about to be delivered. The kernel has yet to decide what the call gives. */
static void restart_held_call(pid_t thread) {
#ifdef __x86_64__
    enum {
        RESTART_IF_ASKED = -512, /* the kernel's ERESTARTSYS and ERESTARTNOINTR */
        RESTART_ALWAYS = -513
    };
    struct user_regs_struct registers;

    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) < 0 ||
        (long)registers.rax != RESTART_IF_ASKED || !filter_holds_call((long)registers.orig_rax) ||
        waiters[thread % WAITER_SLOTS] == waiter_of(thread, (long)registers.orig_rax))
        return;
    registers.rax = (unsigned long)RESTART_ALWAYS;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
#else
    (void)thread;
#endif
}

static const char *load(struct tracer *tracer, pid_t pid, const char *file) {
    char path[PROC_PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    tracer->text.size = 0;
    file_load(path, PROC_FILE_LIMIT, &tracer->text);
    return buffer_string(&tracer->text);
}

static struct buffer *begin_report(struct tracer *tracer, const char *event, pid_t pid) {
    ASSERT(tracer->reports >= 0);
    tracer->line.size = 0;
    buffer_append_byte(&tracer->line, '\0');
    buffer_format(&tracer->line, "rddfs %s %d ", event, pid);
    return &tracer->line;
}

/* It is short enough for a pipe to take it whole. One that nobody reads has no use for it. */
static bool send_report(struct tracer *tracer) {
    buffer_append_byte(&tracer->line, '\n');
    return TEMP_FAILURE_RETRY(write(tracer->reports, tracer->line.data, tracer->line.size)) > 0;
}

static void on_fork(struct tracer *tracer, pid_t parent) {
    unsigned long child = 0;

    if (ptrace(PTRACE_GETEVENTMSG, parent, NULL, &child) < 0)
        return;

    pid_t earlier = (pid_t)map_get_number(&tracer->last_children, map_key_number(parent));
    buffer_format(begin_report(tracer, "fork", (pid_t)child), "%d %d", parent,
                  earlier && kill(earlier, 0) == 0 ? earlier : 0);
    send_report(tracer);

    map_put_number(&tracer->last_children, map_key_number(parent), child);
    map_put_number(&tracer->parents, map_key_number(child), (size_t)parent);
    if (map_remove(&tracer->held, map_key_number(child)))
        command(PTRACE_CONT, (pid_t)child, 0);
}

static void on_exec(struct tracer *tracer, pid_t pid) {
    const char *words = load(tracer, pid, "cmdline");
    struct buffer *line = begin_report(tracer, "exec", pid);

    for (size_t i = 0; i < MIN(tracer->text.size, REPORTED_COMMAND_BYTES); i++)
        buffer_append_byte(line, (char)(!words[i] ? '\t' : words[i] == '\n' ? ' ' : words[i]));
    send_report(tracer);
}

static bool ignores_interrupts(struct tracer *tracer, pid_t pid) {
    static const char label[] = "\nSigIgn:";
    const char *line = strstr(load(tracer, pid, "status"), label);

    return line && strtoull(line + strlen(label), NULL, 16) & 1U << (SIGINT - 1);
}

/* A shell without job control marks what it runs in the background by having it ignore SIGINT. */
static void on_end(struct tracer *tracer, const siginfo_t *event) {
    pid_t pid = event->si_pid,
          parent = (pid_t)map_get_number(&tracer->parents, map_key_number(pid));
    int status = event->si_status + (event->si_code == CLD_EXITED ? 0 : STATUS_BY_SIGNAL);

    map_remove(&tracer->parents, map_key_number(pid));
    map_remove(&tracer->last_children, map_key_number(pid));
    if (!parent)
        return;

    bool in_background =
        status && ignores_interrupts(tracer, pid) && !ignores_interrupts(tracer, parent);
    buffer_format(begin_report(tracer, "exit", pid), "%d %d", status, in_background);
    send_report(tracer);
}

static void on_stop(struct tracer *tracer, pid_t pid, int status) {
    bool follows = tracer->reports >= 0;
    int signal = WSTOPSIG(status);

    switch (status >> 16) {
    case 0:
        restart_held_call(pid);
        command(PTRACE_CONT, pid, signal);
        break;
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        if (follows)
            on_fork(tracer, pid);
        command(follows && pid == tracer->first ? PTRACE_DETACH : PTRACE_CONT, pid, 0);
        break;
    case PTRACE_EVENT_EXEC:
        if (follows)
            on_exec(tracer, pid);
        command(follows ? PTRACE_CONT : PTRACE_DETACH, pid, 0);
        break;
    case PTRACE_EVENT_STOP:
        if (signal != SIGTRAP)
            command(PTRACE_LISTEN, pid, 0); /* job control has stopped it */
        else if (follows && pid != tracer->first && !map_get(&tracer->parents, map_key_number(pid)))
            map_put(&tracer->held, map_key_number(pid), tracer);
        else
            command(PTRACE_CONT, pid, 0);
        break;
    default:
        command(PTRACE_CONT, pid, 0);
    }
}

static bool attach_to_threads(pid_t process) {
    char path[PROC_PATH_SIZE];
    bool attached = false;

    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            attached |= command(PTRACE_SEIZE, (pid_t)strtol(entry->d_name, NULL, 10),
                                PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC) == 0;
    if (threads)
        closedir(threads);
    return attached;
}

static bool attach(const struct tracer *tracer) {
    if (tracer->reports < 0)
        return attach_to_threads(tracer->first);
    return command(PTRACE_SEIZE, tracer->first,
                   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC) == 0;
}

/* An end is reported before it is waited for, since until then the parent cannot learn of it. */
static bool serve_event(struct tracer *tracer) {
    const int ours = __WALL | __WNOTHREAD;
    siginfo_t event = {0};
    int status;

    if (TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &event, WEXITED | WNOWAIT | ours)) < 0)
        return false;

    bool has_ended = event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED;
    if (has_ended)
        on_end(tracer, &event);
    if (waitpid(event.si_pid, &status, ours | WNOHANG) <= 0)
        return true;
    if (WIFSTOPPED(status))
        on_stop(tracer, event.si_pid, status);
    return true;
}

/* What a new tracer is given, on the stack of the thread that waits for it to attach. */
struct start {
    pid_t first;
    int reports;
    bool has_attached;
    sem_t done;
};

static void *trace(void *argument) {
    struct start *start = argument;
    struct tracer tracer = {.first = start->first, .reports = start->reports};
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    start->has_attached = attach(&tracer);
    sem_post(&start->done);

    while (serve_event(&tracer))
        continue;

    file_close(&tracer.reports);
    map_release(&tracer.parents, NULL);
    map_release(&tracer.last_children, NULL);
    map_release(&tracer.held, NULL);
    buffer_release(&tracer.text);
    buffer_release(&tracer.line);
    return NULL;
}

static bool start_tracer(pid_t first, int reports) {
    struct start start = {.first = first, .reports = reports};
    pthread_t thread;

    sem_init(&start.done, 0, 0);
    if (pthread_create(&thread, NULL, trace, &start) == 0) {
        pthread_detach(thread);
        TEMP_FAILURE_RETRY(sem_wait(&start.done));
    } else {
        file_close(&reports);
    }
    sem_destroy(&start.done);
    return start.has_attached;
}

bool tracer_restart_calls(pid_t process) {
    return start_tracer(process, -1);
}

bool tracer_follow_child(pid_t thread, int reports) {
    ASSERT(reports >= 0);
    return start_tracer(thread, reports);
}
