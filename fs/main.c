/* The rddfs command: puts the parts of a mount together, serves it, and takes it apart. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "daemon.h"
#include "event_loop.h"
#include "mount_paths.h"
#include "notices.h"
#include "root.h"
#include "terminals.h"

#define PREDECESSOR_PATIENCE (3 * SECOND)
#define PREDECESSOR_POLL (5 * MILLISECOND)

enum {
    EXIT_USAGE = 2,
    LARGEST_HEAP_BLOCK = 2 << 20 /* above a read's buffer */
};

static int complain(const struct error *error, int status) {
    struct buffer line = {0};

    buffer_append_escaped(&line, slice_of(error->message));
    fprintf(stderr, "rddfs: %s%s\n", buffer_string(&line),
            status == EXIT_USAGE ? "; see rddfs --help" : "");
    buffer_release(&line);
    return status;
}

/*
 * An unmount returns before its daemon has written out the cache. Each daemon therefore locks the
 * folder beneath its mount, and the next waits a little for that. Returns the lock, or -1.
 */
static int follow_predecessor(const char *mountpoint) {
    int fd = open(mountpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t deadline = clock_now() + PREDECESSOR_PATIENCE;
    struct timespec interval = clock_timespec(PREDECESSOR_POLL);

    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && clock_now() < deadline)
        nanosleep(&interval, NULL);
    return fd;
}

/*
 * Threads come and go, and each of malloc's arenas would keep the most that it ever held. So would
 * the heap, if blocks as large as a broadcast were left to lie among lasting ones.
 */
static void limit_free_memory(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_HEAP_BLOCK);
}

static bool start(struct mount *mount, struct event_loop *loop, struct error *error) {
    limit_free_memory();
    file_raise_limit();
    signal(SIGPIPE, SIG_IGN);
    event_loop_block_signals();
    if (chdir("/") < 0)
        return error_system(error, "cannot enter /");

    mount->owner = getuid();
    mount->group = getgid();
    clock_gettime(CLOCK_REALTIME, &mount->started);
    mount->terminals = terminals_new();
    mount->nodes = nodes_new(&root_type);
    mount->engine = engine_new(&mount->settings->engine, error);
    if (mount->engine)
        mount->interrupts = interrupts_new(mount->engine, error);
    if (mount->interrupts)
        mount->notices = notices_new(mount, error);
    return mount->notices && event_loop_mount(loop, error);
}

/* The mount goes first, since the engine may take a while to write out its cache. */
static void finish(struct mount *mount, struct event_loop *loop) {
    event_loop_free(loop);
    if (mount->notices)
        notices_free(mount->notices);
    if (mount->interrupts)
        interrupts_free(mount->interrupts);
    if (mount->nodes)
        nodes_free(mount->nodes);
    terminals_free(mount->terminals);
    if (mount->engine) {
        engine_stop(mount->engine);
        engine_free(mount->engine);
    }
}

/* Frees the session. `command` is who waits to hear of the start, or -1. */
static bool serve(struct mount *mount, struct event_loop *loop, int command, struct error *error) {
    int lock = follow_predecessor(mount->settings->engine.mountpoint);
    bool started = start(mount, loop, error);

    daemon_report(&command, started ? NULL : error);
    bool served = started && event_loop_serve(loop, error);
    finish(mount, loop);
    file_close(&lock);
    return served;
}

static int run(struct settings *settings) {
    struct mount mount = {.settings = settings};
    struct error error;
    int command = -1;

    if (!mount_paths_prepare(&settings->engine, &error))
        return complain(&error, EXIT_FAILURE);

    struct event_loop *loop = event_loop_new(&mount, &error);
    if (!loop)
        return complain(&error, EXIT_USAGE);

    bool succeeded = settings->foreground || daemon_fork(&command, &error);
    if (settings->foreground || command >= 0)
        succeeded = serve(&mount, loop, command, &error);
    else
        event_loop_free(loop);
    return succeeded ? EXIT_SUCCESS : complain(&error, EXIT_FAILURE);
}

int main(int count, char **arguments) {
    struct settings settings;
    struct error error;
    int status = EXIT_SUCCESS;

    file_fill_standard_streams();
    settings_init(&settings);
    if (!settings_parse(&settings, count, arguments, &error))
        status = complain(&error, EXIT_USAGE);
    else if (settings.action == ACTION_HELP)
        settings_print_help();
    else if (settings.action == ACTION_VERSION)
        puts("rddfs " RDDFS_VERSION);
    else
        status = run(&settings);
    settings_release(&settings);
    return status;
}
