#include "sched/zygote.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "source/listing/path.h"

enum {
    ZYGOTE_SOCKET = 3,
    GREETING_SECONDS = 60
};

/* Its own folder, which -c puts first, may hold anything. Python before 3.11 has no -P for that. */
#define LEAVE_FOLDER_OUT "import sys; sys.path[:] = filter(None, sys.path); "

struct zygote {
    const struct engine_options *options;
    const char *boot;
    struct digest fingerprint;
    _Atomic pid_t pid;

    pthread_mutex_t lock; /* guards a whole request and its reply */
    int socket;
    int stderr_file; /* kept until it is ready, to say why it never was */
    struct message message;
};

/*
 * Hashes must not vary, or a rebuilt partition would differ. The zygote puts back the user's own
 * setting, which it finds in `saved_seed`, for the programs that scripts start.
 */
static char **environment_new(char *saved_seed) {
    static char fixed_seed[] = "PYTHONHASHSEED=0";
    VECTOR(char *) variables = {0};

    vector_push(&variables, fixed_seed);
    vector_push(&variables, saved_seed);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, fixed_seed, strlen("PYTHONHASHSEED=")) != 0)
            vector_push(&variables, *variable);
    vector_push(&variables, NULL);
    return variables.items;
}

/* The shims of pyenv and its like choose a Python by the folder that they are run in. */
static const char *folder_to_start_in(const struct engine_options *options) {
    const char *folder = options->start_folder, *mount = options->mountpoint;

    if (!folder || (mount && (!strcmp(folder, mount) || path_shorten(folder, mount) != folder)))
        return "/";
    return access(folder, X_OK) == 0 ? folder : "/";
}

/* Except under rddfs-submit it leads a session, by which its descendants are known. */
static bool launch(struct zygote *zygote, int socket, int stderr_file, struct error *error) {
    const struct engine_options *options = zygote->options;
    char *boot = string_format(LEAVE_FOLDER_OUT "%s", zygote->boot);
    char *spares = options->ctl && !options->is_transient ? "spares" : NULL;
    char *arguments[] = {options->python, "-Bc", boot, options->library, spares, NULL};
    char *saved_seed = string_format("RDDFS_HASH_SEED=%s", getenv("PYTHONHASHSEED") ?: "");
    char **environment = environment_new(saved_seed);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stderr_file, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stderr_file, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, ZYGOTE_SOCKET);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, folder_to_start_in(options));

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (options->ctl ? POSIX_SPAWN_SETSID : 0));

    int failure =
        posix_spawnp(&pid, options->python, &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    free(saved_seed);
    free(boot);

    errno = failure;
    if (failure)
        return error_system(error, "cannot run %s (choose a Python with --python)",
                            options->python);
    zygote->pid = pid;
    return true;
}

/* Closing the socket is its signal to kill its children and leave. */
static void stop(struct zygote *zygote) {
    if (zygote->pid && zygote->stderr_file >= 0)
        kill(zygote->pid, SIGKILL); /* It has no children yet, and is not listening. */
    file_close(&zygote->stderr_file);
    file_close(&zygote->socket);
    if (zygote->pid)
        TEMP_FAILURE_RETRY(waitpid(zygote->pid, NULL, 0));
    zygote->pid = 0;
}

/* The last line that it wrote says why Python would not start. */
static void explain_start(const struct zygote *zygote, int stderr_file, struct error *error) {
    char text[1000];
    off_t start = MAX(lseek(stderr_file, 0, SEEK_END) - (off_t)sizeof text + 1, 0);
    ssize_t size = file_read_at(stderr_file, text, sizeof text - 1, (uint64_t)start);

    while (size > 0 && text[size - 1] == '\n')
        size--;
    text[MAX(size, 0)] = '\0';

    const char *newline = strrchr(text, '\n');
    error_format(error, EIO, "%s did not start as CPython 3.11 or later (see --python)%s%s",
                 zygote->options->python, *text ? ": " : "", newline ? newline + 1 : text);
}

static bool await_start(struct zygote *zygote, enum message_type type, struct error *error) {
    struct timeval patience = {GREETING_SECONDS, 0}, endless = {0};

    setsockopt(zygote->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    bool has_spoken = channel_receive(zygote->socket, &zygote->message, error);
    setsockopt(zygote->socket, SOL_SOCKET, SO_RCVTIMEO, &endless, sizeof endless);

    if (has_spoken && zygote->message.type == type)
        return true;
    if (has_spoken)
        message_take_error(&zygote->message, error);
    else
        explain_start(zygote, zygote->stderr_file, error);
    stop(zygote);
    return false;
}

/* It greets us before its slow imports, which a command with a cached answer does not wait for. */
static bool await_ready(struct zygote *zygote, struct error *error) {
    bool is_ready = zygote->stderr_file < 0 || await_start(zygote, MESSAGE_REPLY, error);

    file_close(&zygote->stderr_file);
    return is_ready;
}

static bool start(struct zygote *zygote, struct error *error) {
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_system(error, "cannot start Python");
    zygote->socket = sockets[0];

    zygote->stderr_file = memfd_create("rddfs-python", MFD_CLOEXEC);
    bool started = zygote->stderr_file >= 0 ? launch(zygote, sockets[1], zygote->stderr_file, error)
                                            : error_system(error, "cannot start Python");
    file_close(&sockets[1]);

    if (!started)
        stop(zygote);
    return started && await_start(zygote, MESSAGE_HELLO, error);
}

struct zygote *zygote_new(const struct engine_options *options, const char *boot,
                          struct error *error) {
    struct zygote *zygote = NEW(struct zygote);

    zygote->options = options;
    zygote->boot = boot;
    zygote->socket = zygote->stderr_file = -1;
    pthread_mutex_init(&zygote->lock, NULL);
    if (!start(zygote, error)) {
        zygote_free(zygote);
        return NULL;
    }
    zygote->fingerprint =
        digest_join_text(digest_of(buffer_slice(&zygote->message.body)), rddfs_build_id);
    zygote->fingerprint = digest_join_number(zygote->fingerprint, options->native);
    if (options->master)
        zygote->fingerprint = digest_join_text(zygote->fingerprint, options->master);
    if (options->is_transient || await_ready(zygote, error))
        return zygote;
    zygote_free(zygote);
    return NULL;
}

void zygote_free(struct zygote *zygote) {
    stop(zygote);
    message_release(&zygote->message);
    pthread_mutex_destroy(&zygote->lock);
    free(zygote);
}

struct digest zygote_fingerprint(const struct zygote *zygote) {
    return zygote->fingerprint;
}

/* A stopped zygote's 0 is also the id of any session that began outside our PID namespace. */
bool zygote_is_ancestor(const struct zygote *zygote, pid_t pid) {
    pid_t leader = zygote->pid;

    return pid > 0 && leader > 0 && getsid(pid) == leader;
}

/* Sends the message, and gives the one number in its reply unless `answer` is NULL. */
static bool ask(struct zygote *zygote, uint64_t *answer, struct error *error) {
    if (!channel_send(zygote->socket, &zygote->message, error) ||
        (answer && !channel_receive(zygote->socket, &zygote->message, error))) {
        stop(zygote);
        return false;
    }
    if (!answer)
        return true;

    if (zygote->message.type != MESSAGE_REPLY)
        return message_take_error(&zygote->message, error);

    struct wire in = message_fields(&zygote->message);
    *answer = wire_number(&in);
    return true;
}

static bool try_spawn(struct zygote *zygote, enum process_role role, const int *fds, uint64_t *pid,
                      struct error *error) {
    if ((zygote->socket < 0 && !start(zygote, error)) || !await_ready(zygote, error))
        return false;

    wire_put_number(message_start(&zygote->message, MESSAGE_SPAWN), role);
    for (size_t i = 0; i < MESSAGE_MOST_FDS; i++)
        message_attach(&zygote->message, fds[i]);
    return ask(zygote, pid, error);
}

bool zygote_spawn(struct zygote *zygote, enum process_role role, const int fds[MESSAGE_MOST_FDS],
                  pid_t *pid, struct error *error) {
    uint64_t number = 0;

    pthread_mutex_lock(&zygote->lock);
    bool spawned = try_spawn(zygote, role, fds, &number, error) ||
                   (error->code == EPIPE && try_spawn(zygote, role, fds, &number, error));
    pthread_mutex_unlock(&zygote->lock);

    if (!spawned)
        error->code = EIO;
    *pid = (pid_t)number;
    return spawned;
}

void zygote_reap(struct zygote *zygote, pid_t pid, int *status) {
    uint64_t answer = 0;
    struct error ignored;

    pthread_mutex_lock(&zygote->lock);
    struct buffer *out = message_start(&zygote->message, MESSAGE_REAP);
    wire_put_number(out, (uint64_t)pid);
    wire_put_number(out, status != NULL);
    bool reaped = zygote->socket >= 0 && ask(zygote, status ? &answer : NULL, &ignored);
    pthread_mutex_unlock(&zygote->lock);

    /* The children of a dead zygote were killed with it. */
    if (status)
        *status = reaped ? (int)answer : SIGKILL;
}
