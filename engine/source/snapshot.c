#include "source/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "reader/bytes/byte_stream.h"
#include "source/live/live_end.h"
#include "source/watch/mapped_writes.h"

enum {
    MOST_WRITE_PAUSES =
        25 /* pauses, while a write that has moved the mtime may yet move the size */
};

#define WRITE_PAUSE (2 * MILLISECOND)

void renames_init(struct renames *renames) {
    *renames = (struct renames){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void renames_release(struct renames *renames) {
    map_release(&renames->paths, free);
    pthread_mutex_destroy(&renames->lock);
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static struct digest inode_of(const struct stat *status) {
    return (struct digest){status->st_ino, status->st_dev};
}

static struct digest identity_of(const struct stat *status) {
    const int64_t numbers[] = {status->st_size, nanoseconds(status->st_mtim),
                               nanoseconds(status->st_ctim), (int64_t)mapped_writes_count(status)};

    return digest_join(inode_of(status),
                       digest_of((struct slice){(const char *)numbers, sizeof numbers}));
}

/* Whatever has taken the file's place, this neither waits for it nor follows it. */
static int open_input(const char *path, struct stat *status) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

    if (fd >= 0 && fstat(fd, status) != 0)
        file_close(&fd);
    return fd;
}

/* Reads the whole of a tiny file, or the two ends of another, into SNAPSHOT_TINY bytes. */
static bool read_ends(const struct snapshot *snapshot, int fd, char *ends, struct error *error) {
    if (snapshot->size <= SNAPSHOT_TINY)
        return byte_stream_read_exactly(fd, snapshot->name, ends, snapshot->size, 0, error);

    return byte_stream_read_exactly(fd, snapshot->name, ends, SNAPSHOT_SAMPLE, 0, error) &&
           byte_stream_read_exactly(fd, snapshot->name, ends + SNAPSHOT_SAMPLE, SNAPSHOT_SAMPLE,
                                    snapshot->size - SNAPSHOT_SAMPLE, error);
}

static struct digest digest_ends(const struct snapshot *snapshot, const char *ends) {
    return digest_of((struct slice){ends, MIN(snapshot->size, SNAPSHOT_TINY)});
}

/* Files in /proc claim to be empty and are not. */
static bool check_empty(const struct snapshot *snapshot, int fd, struct error *error) {
    struct stat now;
    char byte;

    if (file_read_at(fd, &byte, 1, 0) != 1 || fstat(fd, &now) != 0 ||
        !digest_equal(identity_of(&now), identity_of(&snapshot->path.status)))
        return true;
    return error_set(error, EIO, "cannot read %s: it does not tell its size; copy it first",
                     snapshot->name);
}

static bool sample(struct snapshot *snapshot, int fd, struct error *error) {
    char ends[SNAPSHOT_TINY];

    if (!read_ends(snapshot, fd, ends, error))
        return false;

    struct slice head = {ends, MIN(snapshot->size, SNAPSHOT_SAMPLE)};
    snapshot->head = digest_of(head);
    snapshot->ends = digest_ends(snapshot, ends);
    snapshot->compression = compression_of(head);
    snapshot->kind = snapshot->compression ? FILE_TEXT : file_kind_of(head);
    return snapshot->size || check_empty(snapshot, fd, error);
}

bool snapshot_take(struct snapshot *snapshot, struct error *error) {
    struct stat now;
    int fd = open_input(snapshot->path.real, &now);

    if (fd < 0)
        return error_system(error, "cannot read %s", snapshot->name);

    /* A file that has changed since it was listed is taken as it is now. That status has not
     * settled and so proves nothing: it gets an identity that no status will ever equal. */
    snapshot->identity = identity_of(&now);
    if (!digest_equal(snapshot->identity, identity_of(&snapshot->path.status)))
        snapshot->identity = digest_join_number(snapshot->identity, (uint64_t)clock_now());
    snapshot->path.status = now;
    snapshot->size = (uint64_t)now.st_size;

    bool taken = S_ISREG(now.st_mode) ? sample(snapshot, fd, error)
                                      : byte_stream_stale(snapshot->name, "replaced", error);
    file_close(&fd);
    return taken;
}

bool snapshot_take_live(struct snapshot *snapshot, struct live_file *file,
                        const struct source_options *options, struct error *error) {
    struct slice head = live_text_head(&file->text);

    snapshot->live = file;
    snapshot->path.status = file->status;
    snapshot->identity = file->text.stream;
    snapshot->head = digest_of(head);
    snapshot->kind = file_kind_of(head);
    snapshot->padding = file->text.padding;
    return live_end_find(snapshot, options, error);
}

/* Fails with ENOENT if `path` is not the snapshot's inode. */
static int open_same(const struct snapshot *snapshot, const char *path) {
    struct stat now;
    int fd = open_input(path, &now);

    if (fd < 0 && errno != ELOOP && errno != ENOTDIR)
        return -1;
    if (fd >= 0 && digest_equal(inode_of(&now), inode_of(&snapshot->path.status)))
        return fd;

    file_close(&fd);
    errno = ENOENT;
    return -1;
}

/* Records every file beside `path`, so that renaming them all costs one search. */
static void index_folder(struct renames *renames, const char *path) {
    char *folder = slice_copy((struct slice){path, (size_t)(strrchr(path, '/') + 1 - path)});
    DIR *stream = opendir(folder);

    for (struct dirent *entry; stream && (entry = readdir(stream));) {
        struct stat status;

        if (entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN)
            continue;
        if (fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        free(map_remove(&renames->paths, inode_of(&status)));
        map_put(&renames->paths, inode_of(&status), string_format("%s%s", folder, entry->d_name));
    }
    if (stream)
        closedir(stream);
    free(folder);
}

static int open_where_last_seen(const struct snapshot *snapshot) {
    const char *path = map_get(&snapshot->renames->paths, inode_of(&snapshot->path.status));

    return open_same(snapshot, path ? path : snapshot->path.real);
}

int snapshot_open(const struct snapshot *snapshot, struct error *error) {
    if (snapshot->live)
        return live_file_open(snapshot->live, error);

    int fd = open_same(snapshot, snapshot->path.real);

    if (fd < 0 && errno == ENOENT) {
        pthread_mutex_lock(&snapshot->renames->lock);
        fd = open_where_last_seen(snapshot);
        if (fd < 0) {
            index_folder(snapshot->renames, snapshot->path.real);
            fd = open_where_last_seen(snapshot);
        }
        pthread_mutex_unlock(&snapshot->renames->lock);
    }

    if (fd < 0 && errno == ENOENT)
        byte_stream_stale(snapshot->name, "removed or replaced", error);
    else if (fd < 0)
        error_format_system(error, "cannot read %s", snapshot->name);
    return fd;
}

static bool is_rewritten_in_place(const struct snapshot *snapshot, const struct stat *now) {
    return (uint64_t)now->st_size == snapshot->size &&
           nanoseconds(now->st_mtim) != nanoseconds(snapshot->path.status.st_mtim);
}

/* An append moves the mtime before the size, and so looks like a rewrite for a moment. */
static void await_append(const struct snapshot *snapshot, int fd, struct stat *now) {
    const struct timespec pause = clock_timespec(WRITE_PAUSE);

    for (int i = 0; i < MOST_WRITE_PAUSES && is_rewritten_in_place(snapshot, now); i++) {
        struct timespec time;

        clock_gettime(CLOCK_REALTIME, &time);
        if (nanoseconds(time) - nanoseconds(now->st_ctim) > MOST_WRITE_PAUSES * WRITE_PAUSE)
            return;
        nanosleep(&pause, NULL);
        if (fstat(fd, now) != 0)
            return;
    }
}

bool snapshot_compare(const struct snapshot *snapshot, int fd, enum file_change *change,
                      struct error *error) {
    struct stat now;
    char ends[SNAPSHOT_TINY];

    if (fstat(fd, &now) != 0)
        return error_system(error, "cannot read %s", snapshot->name);

    *change = FILE_CHANGE_NONE;
    if (digest_equal(identity_of(&now), snapshot->identity))
        return true;
    if (!read_ends(snapshot, fd, ends, error))
        return false;

    *change = FILE_CHANGE_REWRITTEN;
    if (!digest_equal(digest_ends(snapshot, ends), snapshot->ends))
        return true;

    if (snapshot->size > SNAPSHOT_TINY)
        await_append(snapshot, fd, &now);
    if (snapshot->size <= SNAPSHOT_TINY || !is_rewritten_in_place(snapshot, &now))
        *change = FILE_CHANGE_APPENDED;
    return true;
}
