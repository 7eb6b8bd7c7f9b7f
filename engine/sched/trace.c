#include "sched/trace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "sched/child_process.h"

static int64_t time_on(clockid_t clock) {
    struct timespec time = {0};

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* A worker's start counts for its first task. */
static int64_t take_time(struct trace *trace, const struct process *worker) {
    struct trace now = *trace;
    clockid_t clock;

    now.thread = time_on(CLOCK_THREAD_CPUTIME_ID);
    if (worker && worker->pid && clock_getcpuclockid(worker->pid, &clock) == 0) {
        trace->worker = worker->pid == trace->pid ? trace->worker : 0;
        now.worker = time_on(clock);
        now.pid = worker->pid;
    }

    int64_t used = now.thread - trace->thread + now.worker - trace->worker;
    *trace = now;
    return used;
}

void trace_task(struct trace *trace, const struct task *task, const struct process *worker) {
    const char *path = getenv("RDDFS_TRACE");
    if (!path)
        return;

    struct buffer line = {0};
    buffer_format(&line, "%" PRIu64 " %" PRIu64 " %" PRId64, task->job->id, task->serial,
                  take_time(trace, worker));
    vector_each (input, &task->inputs)
        buffer_format(&line, " %" PRIu64, (*input)->serial);
    buffer_append_byte(&line, '\n');

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd >= 0 && write(fd, line.data, line.size) < 0)
        perror(path);
    file_close(&fd);
    buffer_release(&line);
}
