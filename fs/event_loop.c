#include "event_loop.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "names.h"
#include "operations.h"
#include "statx.h"

#define FUSE_DEVICE "/dev/fuse"

enum {
    MOST_THREADS = 10000,
    MOST_IDLE_THREADS = 16,
    LAST_REQUEST_MILLISECONDS = 3000
};

struct event_loop {
    struct mount *mount;
    struct fuse_session *fuse;
    int stop, ended; /* eventfds */
    int device_copy; /* see order_descriptors() */
};

/* libfuse and fusermount3 explain a failure on standard error, where we want a line of our own. */
struct capture {
    int text;
    int saved[2]; /* standard output and error */
};

static struct capture capture_begin(void) {
    struct capture capture = {.text = memfd_create("mount messages", MFD_CLOEXEC)};

    for (int i = 0; i < 2; i++) {
        capture.saved[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 0);
        dup2(capture.text, STDOUT_FILENO + i);
    }
    return capture;
}

/* Leaves the first line that was written as the error's message. */
static void capture_end(struct capture *capture, int code, struct error *error) {
    char text[sizeof error->message] = "";

    for (int i = 0; i < 2; i++) {
        dup2(capture->saved[i], STDOUT_FILENO + i);
        file_close(&capture->saved[i]);
    }
    file_read_at(capture->text, text, sizeof text - 1, 0);
    file_close(&capture->text);
    error_format(error, code, "%.*s", (int)strcspn(text, "\n"), text);
}

/* Later options win, so a user may choose the mount's name, but not its type. */
static char *mount_options(const struct settings *settings) {
    char *name = string_format("fsname=%s", settings->engine.source);
    char *options = NULL;

    fuse_opt_add_opt_escaped(&options, name);
    if (settings->fuse_options)
        fuse_opt_add_opt(&options, settings->fuse_options);
    fuse_opt_add_opt(&options, "auto_unmount,subtype=" MOUNT_SUBTYPE);
    free(name);
    return options;
}

struct event_loop *event_loop_new(struct mount *mount, struct error *error) {
    char *options = mount_options(mount->settings);
    char *words[] = {"rddfs", "-o", options, NULL};
    struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words) - 1, words);
    struct fuse_lowlevel_ops operations = operations_table();

    struct capture capture = capture_begin();
    struct fuse_session *fuse = fuse_session_new(&arguments, &operations, sizeof operations, mount);
    capture_end(&capture, EINVAL, error);
    fuse_opt_free_args(&arguments);
    free(options);
    if (!fuse)
        return NULL;

    struct event_loop *loop = NEW(struct event_loop);
    *loop = (struct event_loop){mount, fuse, -1, -1, -1};
    return loop;
}

void event_loop_free(struct event_loop *loop) {
    file_close(&loop->device_copy);
    fuse_session_unmount(loop->fuse);
    fuse_session_destroy(loop->fuse);
    file_close(&loop->stop);
    file_close(&loop->ended);
    free(loop);
}

/* mount(2) gives EACCES for a security module's refusal, and EPERM for a lack of rights. */
static void explain_refusal(struct error *error) {
    if (access(FUSE_DEVICE, F_OK) < 0)
        error_format(error, ENODEV,
                     "there is no " FUSE_DEVICE "; run modprobe fuse, or give the container "
                     "--device " FUSE_DEVICE " --cap-add SYS_ADMIN; rddfs-submit needs neither");
    else if (access(FUSE_DEVICE, R_OK | W_OK) < 0)
        error_format(error, EACCES,
                     "you may not open " FUSE_DEVICE "; have root run chmod 666 " FUSE_DEVICE
                     ", or use rddfs-submit, which needs no mount");
    else if (strstr(error->message, "failed to exec fusermount3"))
        error_format(error, ENOENT, "cannot run fusermount3; install the package fuse3");
    else if (strstr(error->message, "mount failed: Permission denied"))
        error_format(
            error, EACCES,
            "a security policy refuses this mountpoint; AppArmor, as on Ubuntu, allows only "
            "a few folders, such as your home, /mnt, /media and /tmp: choose one of those, "
            "or add yours to /etc/apparmor.d/fusermount3");
    else
        error_format(error, EIO, "cannot mount: %s", error->message);
}

/*
 * If we are killed, fusermount3 sees our socket to it close, and removes the mount provided that it
 * is dead by then. So no child may inherit the socket, and the device must be released first. Linux
 * releases a dying process's files from the highest descriptor down, and the socket is the newest.
 */
static void order_descriptors(struct event_loop *loop) {
    int device = fuse_session_fd(loop->fuse);

    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    loop->device_copy = fcntl(device, F_DUPFD_CLOEXEC, device);
}

bool event_loop_mount(struct event_loop *loop, struct error *error) {
    const char *mountpoint = loop->mount->settings->engine.mountpoint;

    loop->stop = eventfd(0, EFD_CLOEXEC);
    loop->ended = eventfd(0, EFD_CLOEXEC);
    if (loop->stop < 0 || loop->ended < 0)
        return error_system(error, "cannot mount");

    struct capture capture = capture_begin();
    bool mounted = fuse_session_mount(loop->fuse, mountpoint) == 0;
    capture_end(&capture, EIO, error);
    if (mounted)
        order_descriptors(loop);
    else
        explain_refusal(error);
    return mounted && (statx_refuse(loop->fuse) || error_system(error, "cannot mount"));
}

static const int stopping_signals[] = {SIGHUP, SIGINT, SIGTERM};
static struct event_loop *served; /* for the signal handler */

static void on_stopping_signal(int signal) {
    int saved = errno;

    (void)signal;
    fuse_session_exit(served->fuse);
    eventfd_write(served->stop, 1);
    errno = saved;
}

static void mask_signals(int how) {
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        sigaddset(&signals, stopping_signals[i]);
    pthread_sigmask(how, &signals, NULL);
}

void event_loop_block_signals(void) {
    mask_signals(SIG_BLOCK);
}

/* Without SA_RESTART, since the signal must also wake libfuse's loop. nohup is respected. */
static void catch_signals(struct event_loop *loop) {
    struct sigaction action = {.sa_handler = on_stopping_signal};
    struct sigaction inherited;

    served = loop;
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++) {
        sigaction(stopping_signals[i], NULL, &inherited);
        if (stopping_signals[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
            sigaction(stopping_signals[i], &action, NULL);
    }
    mask_signals(SIG_UNBLOCK);
}

/*
 * The loop joins its threads before it returns, so those that wait for the engine must be freed.
 * One that waits for a stalled input cannot be, and only leaving the process ends it.
 */
static void *stop_engine_at_end(void *argument) {
    const struct event_loop *loop = argument;
    struct pollfd ends[] = {
        {.fd = loop->stop, .events = POLLIN},
        {.fd = fuse_session_fd(loop->fuse)}, /* an unmount is an error on it */
    };

    TEMP_FAILURE_RETRY(poll(ends, COUNT_OF(ends), -1));
    engine_stop(loop->mount->engine);

    struct pollfd ended = {.fd = loop->ended, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&ended, 1, LAST_REQUEST_MILLISECONDS)) == 0) {
        fputs("rddfs: ending without the requests that wait for a stalled input\n", stderr);
        fuse_session_unmount(loop->fuse);
        _exit(EXIT_FAILURE);
    }
    return NULL;
}

#if FUSE_MINOR_VERSION >= 12

static int serve_in_threads(struct fuse_session *fuse) {
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    if (!config)
        return -ENOMEM;

    fuse_loop_cfg_set_max_threads(config, MOST_THREADS);
    fuse_loop_cfg_set_idle_threads(config, MOST_IDLE_THREADS);
    int result = fuse_session_loop_mt(fuse, config);
    fuse_loop_cfg_destroy(config);
    return result;
}

#else

/* These start as many threads as there are requests. */
static int serve_in_threads(struct fuse_session *fuse) {
    return fuse_session_loop_mt(fuse,
                                &(struct fuse_loop_config){.max_idle_threads = MOST_IDLE_THREADS});
}

#endif

static int run_loop(struct event_loop *loop) {
    catch_signals(loop);
    int result = serve_in_threads(loop->fuse);
    event_loop_block_signals();
    return result;
}

bool event_loop_serve(struct event_loop *loop, struct error *error) {
    pthread_t stopper;

    errno = pthread_create(&stopper, NULL, stop_engine_at_end, loop);
    if (errno)
        return error_system(error, "cannot start a thread");

    int result = run_loop(loop);
    eventfd_write(loop->ended, 1);
    eventfd_write(loop->stop, 1);
    pthread_join(stopper, NULL);
    errno = -result;
    return result >= 0 || error_system(error, "lost the connection to the kernel");
}
