#include "source/watch/notifier.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/vector.h"

#define POLL_INTERVAL (250 * MILLISECOND)
/* No watch tells of everything: not of a new mount, nor of a write through a memory map. */
#define SLOW_INTERVAL (3 * SECOND)

enum {
    EVENT_BYTES = 4 << 10,
    MOST_LINKS = 8, /* in a row; the timer sees to longer chains */

    GOES = IN_MOVE_SELF | IN_DELETE_SELF,
    FILE_CHANGES = GOES | IN_MODIFY | IN_ATTRIB,
    /* Without IN_MODIFY, which would report every write to every file in the folder. */
    NAMES_CHANGE = GOES | IN_CREATE | IN_DELETE | IN_MOVE
};

struct notifier {
    int fd; /* -1 if there is none to be had */
    bool polls;
    VECTOR(int) watches;
    struct map ancestors; /* that are watched */
};

struct notifier *notifier_new(void) {
    struct notifier *notifier = NEW(struct notifier);

    notifier->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return notifier;
}

void notifier_free(struct notifier *notifier) {
    file_close(&notifier->fd);
    vector_release(&notifier->watches);
    map_release(&notifier->ancestors, NULL);
    free(notifier);
}

/* Leaves the path of the folder above. False at the root. */
static bool go_up(char *path) {
    char *slash = strrchr(path, '/');

    if (!slash || !path[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}

/* On these, another machine or process can change a file without the kernel's knowing. */
static bool is_remote(const char *path) {
    static const uint32_t remote[] = {NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,  SMB2_SUPER_MAGIC,
                                      CIFS_SUPER_MAGIC, CEPH_SUPER_MAGIC, AFS_FS_MAGIC,
                                      AFS_SUPER_MAGIC,  CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC,
                                      V9FS_MAGIC,       FUSE_SUPER_MAGIC};
    struct statfs filesystem;
    char *existing = string_copy(path);
    int failure;

    while ((failure = statfs(existing, &filesystem)) && go_up(existing))
        continue;
    free(existing);
    if (failure)
        return false;
    for (size_t i = 0; i < COUNT_OF(remote); i++)
        if ((uint32_t)filesystem.f_type == remote[i])
            return true;
    return false;
}

/* False if the path does not exist. */
static bool add(struct notifier *notifier, const char *path, uint32_t events) {
    int watch = inotify_add_watch(notifier->fd, path, events | IN_MASK_ADD);

    if (watch >= 0)
        vector_push(&notifier->watches, watch);
    else if (errno == ENOENT || errno == ENOTDIR)
        return false;
    else
        notifier->polls = true;
    return true;
}

static void watch_way(struct notifier *notifier, char *path, int links);

/* A link is replaced in its folder, and may lead by way of other links. */
static void watch_link(struct notifier *notifier, const char *path, int links) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size <= 0 || links >= MOST_LINKS)
        return;

    char *folder = string_copy(path);
    go_up(folder);
    add(notifier, folder, NAMES_CHANGE);
    watch_way(notifier,
              string_format("%s%s%.*s", target[0] == '/' ? "" : folder, target[0] == '/' ? "" : "/",
                            (int)size, target),
              links + 1);
    free(folder);
}

/* Any name on the way may be moved or replaced. Takes the path. */
static void watch_way(struct notifier *notifier, char *path, int links) {
    while (!map_get(&notifier->ancestors, map_key_text(path))) {
        map_put(&notifier->ancestors, map_key_text(path), notifier);

        /* What is absent would first appear in the nearest folder that exists. */
        bool exists = add(notifier, path, GOES | IN_DONT_FOLLOW);
        watch_link(notifier, path, links);
        if (go_up(path) && !exists)
            add(notifier, path, NAMES_CHANGE);
    }
    free(path);
}

/* Takes the path. */
static void watch_path(struct notifier *notifier, char *path) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);

    add(notifier, path, is_folder ? NAMES_CHANGE : FILE_CHANGES);
    notifier->polls |= is_remote(path);
    watch_way(notifier, path, 0);
}

void notifier_watch(struct notifier *notifier, struct watchlist *list) {
    struct paths paths = {0};

    watchlist_list_paths(list, &paths);
    vector_each (path, &paths.all)
        watch_path(notifier, *path);
    vector_release(&paths.all);
}

static void drain(const struct notifier *notifier) {
    char events[EVENT_BYTES];

    while (read(notifier->fd, events, sizeof events) > 0)
        continue;
}

void notifier_clear(struct notifier *notifier) {
    vector_each (watch, &notifier->watches)
        inotify_rm_watch(notifier->fd, *watch);
    notifier->watches.count = 0;
    notifier->polls = false;
    map_release(&notifier->ancestors, NULL);
    drain(notifier);
}

void notifier_wait(struct notifier *notifier, int stop, int64_t patience) {
    struct pollfd awaited[] = {{notifier->fd, POLLIN, 0}, {stop, POLLIN, 0}};
    struct timespec timeout =
        clock_timespec(MIN(patience, notifier->polls ? POLL_INTERVAL : SLOW_INTERVAL));

    ppoll(awaited, COUNT_OF(awaited), &timeout, NULL);
}
