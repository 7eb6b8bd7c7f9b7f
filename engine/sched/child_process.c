#include "sched/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum {
    PIPE_BYTES = 64 << 10, /* the kernel's default capacity */
    LARGEST_KEPT_MESSAGE = 1 << 20,
    EXIT_GRACE_MILLISECONDS = 200
};

static bool open_streams(struct process *process, bool is_unlogged, int theirs[MESSAGE_MOST_FDS]) {
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    process->socket = ends[0];
    theirs[0] = ends[1];

    theirs[1] = process->role == ROLE_SUBMITTER ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (theirs[1] < 0)
        return false;

    for (int i = 0; i < PROCESS_PIPES; i++) {
        /* On a terminal, as in Spark, only the driver writes to standard output. */
        bool is_result = i == PROCESS_STDOUT && process->role != ROLE_WORKER;

        if (is_unlogged && !(is_result && process->role == ROLE_DRIVER)) {
            theirs[2 + i] = fcntl(is_result ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        } else if (pipe2(ends, O_CLOEXEC) == 0) {
            process->pipes[i] = ends[0];
            theirs[2 + i] = ends[1];
        }
        if (theirs[2 + i] < 0)
            return false;
    }
    return true;
}

static bool observe(struct process *process, const struct engine_options *options,
                    struct evaluation *evaluation, int *socket, struct error *error) {
    process->observation = observation_retain(evaluation->observation);
    if (process->role == ROLE_SUBMITTER || !process->pid)
        return true;

    struct observer_client client =
        observation_client(evaluation->observation,
                           process->role == ROLE_DRIVER ? evaluation->watch : evaluation->readings);
    client.ignored = options->mountpoint;
    process->observer = observer_new(process->pid, client, socket, error);
    return process->observer;
}

static bool send_setup(struct process *process, const struct engine_options *options, int observer,
                       struct error *error) {
    struct buffer *out = message_start(&process->message, MESSAGE_SETUP);

    wire_put_text(out, options->source);
    wire_put_text(out, options->cache_dir);
    wire_put_number(out, options->task_memory);
    wire_put_number(out, options->native);
    wire_put_number(out, options->parallelism);
    wire_put_text(out, options->master ?: "");

    wire_put_number(out, options->py_files.count + (options->ctl != NULL));
    vector_each (path, &options->py_files)
        wire_put_text(out, *path);
    if (options->ctl)
        wire_put_text(out, options->ctl);

    wire_put_number(out, options->conf.count);
    vector_each (setting, &options->conf)
        wire_put_text(out, *setting);
    if (observer >= 0)
        message_attach(&process->message, observer);
    return process_send(process, error);
}

struct process *process_new(struct zygote *zygote, const struct engine_options *options,
                            enum process_role role, struct evaluation *evaluation,
                            struct error *error) {
    struct process *process = NEW(struct process);
    int theirs[MESSAGE_MOST_FDS] = {-1, -1, -1, -1};

    *process = (struct process){
        .zygote = zygote, .role = role, .socket = -1, .pidfd = -1, .pipes = {-1, -1}};
    bool started = open_streams(process, evaluation->on_terminal || options->is_transient, theirs)
                       ? zygote_spawn(zygote, role, theirs, &process->pid, error)
                       : error_system(error, "cannot start a Python process");
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        file_close(&theirs[i]);

    if (!started)
        process->pid = 0;
    else /* The socket alone would not show its death, if a child of its own held it open. */
        process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);

    int observer = -1;
    started = started && observe(process, options, evaluation, &observer, error) &&
              send_setup(process, options, observer, error);
    file_close(&observer);
    if (started)
        return process;
    process_free(process, NULL);
    return NULL;
}

struct process *process_adopt(int socket, const struct engine_options *options,
                              struct evaluation *evaluation, struct error *error) {
    struct process *process = NEW(struct process);

    *process = (struct process){.role = ROLE_DRIVER,
                                .socket = socket,
                                .pidfd = -1,
                                .pipes = {-1, -1},
                                .observation = observation_retain(evaluation->observation)};
    if (send_setup(process, options, -1, error))
        return process;
    process_free(process, NULL);
    return NULL;
}

bool process_reuse(struct process *worker, struct evaluation *evaluation) {
    struct error ignored;

    if (worker->is_tainted || !worker->observer || process_has_ended(worker) ||
        !observer_change_client(worker->observer,
                                observation_client(evaluation->observation, evaluation->readings)))
        return false;

    observation_release(worker->observation);
    worker->observation = observation_retain(evaluation->observation);
    worker->is_reused = true;
    message_start(&worker->message, MESSAGE_REUSE);
    return process_send(worker, &ignored);
}

void process_free(struct process *process, int *status) {
    bool on_terminal = process->role == ROLE_SUBMITTER && process->pidfd >= 0;
    int patience = on_terminal ? -1 : EXIT_GRACE_MILLISECONDS;

    /* Its socket closes a moment before it ends, and our kill must not pass for the cause. */
    if (status)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){process->pidfd, POLLIN, 0}, 1, patience));
    observer_free(process->observer);
    observation_release(process->observation);
    if (process->pid)
        zygote_reap(process->zygote, process->pid, status);

    file_close(&process->socket);
    file_close(&process->pidfd);
    for (int i = 0; i < PROCESS_PIPES; i++)
        file_close(&process->pipes[i]);
    buffer_release(&process->printed);
    message_close_fds(&process->message);
    message_release(&process->message);
    free(process);
}

void process_hang_up(struct process *process) {
    syscall(SYS_pidfd_send_signal, process->pidfd, SIGKILL, NULL, 0);
    shutdown(process->socket, SHUT_RDWR);
}

bool process_has_ended(const struct process *process) {
    return poll(&(struct pollfd){process->pidfd, POLLIN, 0}, 1, 0) > 0;
}

bool process_needs_restart(const struct process *process) {
    return process->observer && observer_has_killed(process->observer);
}

bool process_made_way(int status) {
    return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NEEDS_NEW_WORKER;
}

bool process_send(struct process *process, struct error *error) {
    bool sent = channel_send(process->socket, &process->message, error);

    process->message.fd_count = 0;
    if (process->message.body.capacity > LARGEST_KEPT_MESSAGE)
        message_release(&process->message);
    return sent;
}

static bool drain(struct process *process, enum process_pipe pipe, struct log *log, bool *more,
                  struct error *error) {
    char text[PIPE_BYTES];
    ssize_t size = TEMP_FAILURE_RETRY(read(process->pipes[pipe], text, sizeof text));

    if (size <= 0) {
        file_close(&process->pipes[pipe]);
        return true;
    }
    *more |= size == sizeof text;
    log_append(log, (struct slice){text, (size_t)size});
    if (pipe != PROCESS_STDOUT || process->role != ROLE_DRIVER)
        return true;

    buffer_append(&process->printed, text, (size_t)size);
    return process->printed.size <= PROCESS_MOST_PRINTED ||
           error_set(error, EIO, "the script printed more than %zu MiB; end it with an RDD instead",
                     PROCESS_MOST_PRINTED >> 20);
}

bool process_receive(struct process *process, struct log *log, struct error *error) {
    enum {
        SOCKET,
        DEATH,
        FIRST_PIPE
    };

    int64_t since = clock_wall();

    message_close_fds(&process->message);
    for (;;) {
        /* Polled in this order, whatever was printed before a message is seen with it. */
        struct pollfd events[] = {{process->socket, POLLIN, 0},
                                  {process->pidfd, POLLIN, 0},
                                  {process->pipes[PROCESS_STDOUT], POLLIN, 0},
                                  {process->pipes[PROCESS_STDERR], POLLIN, 0}};
        bool more = false;

        if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0)
            return error_system(error, "cannot wait for a Python process");
        for (int i = 0; i < PROCESS_PIPES; i++)
            if (events[FIRST_PIPE + i].revents && !drain(process, i, log, &more, error))
                return false;

        if (events[DEATH].revents)
            process_hang_up(process);
        if (events[SOCKET].revents && (!more || events[DEATH].revents)) {
            observation_add_work(process->observation, since);
            return channel_receive(process->socket, &process->message, error);
        }
    }
}

bool process_fail_malformed(struct error *error) {
    return error_set(error, EIO, "a worker sent a malformed message");
}

void process_describe_end(int status, struct error *error) {
    if (!WIFSIGNALED(status)) {
        error_append(error, "exited with status %d", WEXITSTATUS(status));
        return;
    }

    int signal = WTERMSIG(status);
    const char *name = sigabbrev_np(signal);
    error_append(error, "was killed by signal %d (SIG%s: %s)", signal, name ? name : "?",
                 signal == SIGKILL ? "perhaps it ran out of memory" : strsignal(signal));
}
