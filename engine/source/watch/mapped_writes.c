#include "source/watch/mapped_writes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/assertion.h"
#include "base/clock.h"
#include "base/map.h"

enum {
    MOST_FILES = 2048, /* a quarter of the watches that an older kernel gives a user */
    EVENT_BYTES = 4 << 10
};

struct watched_file {
    int watch; /* 0 in a free slot */
    struct digest inode;
    int64_t added;
    int64_t changed; /* the latest ctime that it was seen with */
    uint64_t closes; /* since it was first seen so */
};

static struct {
    _Atomic int inotify;

    pthread_mutex_t lock; /* guards the rest, and is held while events are read */
    struct watched_file files[MOST_FILES];
    size_t next; /* the slot that was filled longest ago */
    struct map by_inode, by_watch;
} counts = {.inotify = -1, .lock = PTHREAD_MUTEX_INITIALIZER};

void mapped_writes_enable(void) {
    pthread_mutex_lock(&counts.lock);
    if (counts.inotify < 0)
        counts.inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    pthread_mutex_unlock(&counts.lock);
}

static struct digest inode_of(const struct stat *status) {
    return (struct digest){status->st_ino, status->st_dev};
}

static int64_t change_time_of(const struct stat *status) {
    return (int64_t)((uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec);
}

static void forget(struct watched_file *file) {
    ASSERT(file->watch > 0);
    if (map_get(&counts.by_inode, file->inode) == file)
        map_remove(&counts.by_inode, file->inode);
    map_remove(&counts.by_watch, map_key_number((uint64_t)file->watch));
    *file = (struct watched_file){0};
}

static void on_event(const struct inotify_event *event) {
    struct watched_file *file = map_get(&counts.by_watch, map_key_number((uint64_t)event->wd));

    if (event->mask & IN_Q_OVERFLOW)
        for (size_t i = 0; i < MOST_FILES; i++)
            counts.files[i].closes++;
    else if (file && event->mask & IN_IGNORED)
        forget(file);
    else if (file)
        file->closes++;
}

static void read_events(void) {
    _Alignas(struct inotify_event) char events[EVENT_BYTES];

    for (ssize_t size; (size = read(counts.inotify, events, sizeof events)) > 0;) {
        for (const char *next = events; next < events + size;) {
            const struct inotify_event *event = (const void *)next;

            on_event(event);
            next += sizeof *event + event->len;
        }
    }
}

/* A new status says by itself that the file has changed, so the count starts again. */
static const struct watched_file *look_up(const struct stat *status) {
    if (!map_get(&counts.by_inode, inode_of(status)))
        return NULL;
    read_events();

    struct watched_file *file = map_get(&counts.by_inode, inode_of(status));
    if (file && file->changed < change_time_of(status)) {
        file->changed = change_time_of(status);
        file->closes = 0;
    }
    return file;
}

/* An input of more files than there are slots would otherwise replace them all at each look. */
static bool has_room(void) {
    const struct watched_file *oldest = &counts.files[counts.next % MOST_FILES];

    return !oldest->watch || clock_now() - oldest->added > SECOND;
}

static void add(int watch, const struct stat *status) {
    struct watched_file *file = &counts.files[counts.next++ % MOST_FILES];

    if (file->watch) {
        inotify_rm_watch(counts.inotify, file->watch);
        forget(file);
        read_events(); /* one comes for that, and they must not fill the queue */
    }
    *file = (struct watched_file){watch, inode_of(status), clock_now(), change_time_of(status), 0};
    map_put(&counts.by_inode, file->inode, file);
    map_put(&counts.by_watch, map_key_number((uint64_t)watch), file);
}

void mapped_writes_watch(const char *path, const struct stat *status) {
    if (counts.inotify < 0 || !S_ISREG(status->st_mode))
        return;

    pthread_mutex_lock(&counts.lock);
    bool adds = !look_up(status) && has_room();
    pthread_mutex_unlock(&counts.lock);

    /* The path may be on a filesystem that stalls. */
    int watch = adds ? inotify_add_watch(counts.inotify, path, IN_CLOSE_WRITE) : -1;
    if (watch < 0)
        return;

    pthread_mutex_lock(&counts.lock);
    if (!map_get(&counts.by_watch, map_key_number((uint64_t)watch)))
        add(watch, status);
    pthread_mutex_unlock(&counts.lock);
}

uint64_t mapped_writes_count(const struct stat *status) {
    if (counts.inotify < 0 || !S_ISREG(status->st_mode))
        return 0;

    pthread_mutex_lock(&counts.lock);
    const struct watched_file *file = look_up(status);
    uint64_t closes = file ? file->closes : 0;
    pthread_mutex_unlock(&counts.lock);
    return closes;
}
