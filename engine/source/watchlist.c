/*
 * A watchlist is a set of stamps, each saying how one path was first seen.
 *
 * A content stamp also remembers a status under which the path was hashed, so that hashing is
 * repeated only when that moves. A status is no proof while a write could still leave it the same,
 * so a recent one is not remembered until a later look.
 */
#include "source/watchlist.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/vector.h"
#include "base/wire.h"

/* The longest that the clock which dates files stands still. */
#define KERNEL_TICK (10 * MILLISECOND)
/* A write moves the times before it moves the bytes. */
#define LONG_WRITE (50 * MILLISECOND)

enum {
    HASH_PIECE = 256 << 10,
    HASH_LIMIT = 1 << 30 /* a larger side file is known by its status */
};

enum stamp_kind {
    STAMP_STATUS,
    STAMP_CONTENT,
    STAMP_KINDS
};

struct sighting {
    struct digest state; /* the status or the content, by the stamp's kind */
    struct digest proof; /* a status that implies this content, or zero */
    int64_t changed;     /* nanoseconds since 1970 */
};

struct stamp {
    enum stamp_kind kind;
    char *path;
    struct sighting seen; /* under the list's lock */
};

struct stamps {
    VECTOR(struct stamp *) all;
};

struct watchlist {
    pthread_mutex_t lock; /* guards the rest, and is never held across a system call */
    struct stamps stamps; /* only grows */
    struct map index;
    int64_t newest;
    int64_t settled_at;   /* by the file clock */
    int64_t settled_wait; /* by our own, for files dated by a clock that is ahead */
};

static int64_t nanoseconds(struct timespec time) {
    const int64_t latest = INT64_MAX / SECOND / 2;

    return MAX(MIN(time.tv_sec, latest), 0) * SECOND + time.tv_nsec;
}

static int64_t file_clock(void) {
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return nanoseconds(now);
}

/* How finely the filesystem keeps time, to judge by a time that it kept. FAT counts in twos. */
static int64_t granule(const struct stat *status) {
    if (status->st_ctim.tv_nsec == 0)
        return 2 * SECOND;
    return status->st_ctim.tv_nsec % KERNEL_TICK == 0 ? KERNEL_TICK : 1;
}

/* From when a write is sure to change this status. */
static int64_t settling_time(const struct stat *status) {
    return nanoseconds(status->st_ctim) + granule(status);
}

static struct sighting sight_status(const struct stat *status) {
    if (!status)
        return (struct sighting){.state = digest_of(slice_of("absent"))};

    int64_t modified = nanoseconds(status->st_mtim), changed = nanoseconds(status->st_ctim);
    uint64_t fields[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                         (uint64_t)modified, (uint64_t)changed};

    return (struct sighting){.state =
                                 digest_of((struct slice){(const char *)fields, sizeof fields}),
                             .changed = MAX(modified, changed)};
}

static struct digest of_kind(struct digest content, mode_t mode) {
    return digest_join_number(content, mode & S_IFMT);
}

/* Stops at `size`, so that neither a growing file nor one in /proc is endless. */
static bool hash_file(const char *path, uint64_t size, struct digest *digest) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;

    struct hasher *hasher = hasher_new();
    char *piece = memory_resize(NULL, MIN(size, HASH_PIECE), 1);
    ssize_t got = 0;

    for (uint64_t offset = 0; offset < size; offset += (uint64_t)got) {
        got = file_read_at(fd, piece, MIN(size - offset, HASH_PIECE), offset);
        if (got <= 0)
            break;
        hasher_add(hasher, piece, (size_t)got);
    }
    *digest = hasher_digest(hasher);
    free(piece);
    hasher_free(hasher);
    file_close(&fd);
    return got >= 0;
}

/* A sum, since the order of a listing means nothing. */
static bool hash_folder(const char *path, struct digest *digest) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;

    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct digest name = digest_join_number(map_key_text(entry->d_name), entry->d_type);

        digest->low += name.low;
        digest->high += name.high;
    }

    bool whole = errno == 0;
    closedir(folder);
    return whole;
}

/* How a path is now. `before` may spare the hashing. */
static struct sighting sight(enum stamp_kind kind, const char *path, struct sighting before) {
    int64_t started = file_clock();
    struct stat status;

    if (stat(path, &status) != 0)
        return sight_status(NULL);

    struct sighting now = sight_status(&status);
    if (kind == STAMP_STATUS || (S_ISREG(status.st_mode) && status.st_size > HASH_LIMIT))
        return now;
    if (digest_equal(now.state, before.proof))
        return before;

    /* Devices and pipes are never opened. */
    struct digest content = {0};
    bool read = S_ISREG(status.st_mode)   ? hash_file(path, (uint64_t)status.st_size, &content)
                : S_ISDIR(status.st_mode) ? hash_folder(path, &content)
                                          : true;

    if (read && started >= settling_time(&status) + LONG_WRITE)
        now.proof = now.state;
    now.state = read ? of_kind(content, status.st_mode) : digest_of(slice_of("unreadable"));
    return now;
}

static struct stamp *stamp_new(enum stamp_kind kind, struct slice path, struct sighting seen) {
    struct stamp *stamp = NEW(struct stamp);

    *stamp = (struct stamp){kind, slice_copy(path), seen};
    return stamp;
}

static void stamp_free(struct stamp *stamp) {
    if (stamp)
        free(stamp->path);
    free(stamp);
}

static void stamp_encode(const struct stamp *stamp, struct buffer *out) {
    wire_put_number(out, stamp->kind);
    wire_put_text(out, stamp->path);
    wire_put_digest(out, stamp->seen.state);
    wire_put_digest(out, stamp->seen.proof);
    wire_put_number(out, (uint64_t)stamp->seen.changed);
}

static void stamps_release(struct stamps *stamps) {
    vector_each (stamp, &stamps->all)
        stamp_free(*stamp);
    vector_release(&stamps->all);
}

static struct digest key_of(enum stamp_kind kind, const char *path) {
    return digest_join_number(map_key_text(path), kind);
}

struct watchlist *watchlist_new(void) {
    struct watchlist *list = NEW(struct watchlist);

    pthread_mutex_init(&list->lock, NULL);
    return list;
}

void watchlist_free(struct watchlist *list) {
    if (!list)
        return;
    stamps_release(&list->stamps);
    map_release(&list->index, NULL);
    pthread_mutex_destroy(&list->lock);
    free(list);
}

/* Takes the stamp, under the lock. Of two for one path, the first stays. */
static void adopt(struct watchlist *list, struct stamp *stamp) {
    struct digest key = key_of(stamp->kind, stamp->path);

    list->newest = MAX(list->newest, stamp->seen.changed);
    if (map_get(&list->index, key)) {
        stamp_free(stamp);
        return;
    }
    map_put(&list->index, key, stamp);
    vector_push(&list->stamps.all, stamp);
}

static void add(struct watchlist *list, enum stamp_kind kind, const char *path,
                struct sighting seen) {
    struct stamp *stamp = stamp_new(kind, slice_of(path), seen);

    pthread_mutex_lock(&list->lock);
    adopt(list, stamp);
    pthread_mutex_unlock(&list->lock);
}

static bool lists(struct watchlist *list, enum stamp_kind kind, const char *path) {
    pthread_mutex_lock(&list->lock);
    bool listed = map_get(&list->index, key_of(kind, path));
    pthread_mutex_unlock(&list->lock);
    return listed;
}

void watchlist_add_status(struct watchlist *list, const char *path, const struct stat *status) {
    add(list, STAMP_STATUS, path, sight_status(status));
    if (!status || settling_time(status) <= file_clock())
        return;

    pthread_mutex_lock(&list->lock);
    list->settled_at = MAX(list->settled_at, settling_time(status));
    list->settled_wait = MAX(list->settled_wait, clock_now() + granule(status) + KERNEL_TICK);
    pthread_mutex_unlock(&list->lock);
}

void watchlist_settle(struct watchlist *list) {
    const struct timespec moment = clock_timespec(MILLISECOND);

    pthread_mutex_lock(&list->lock);
    int64_t settled_at = list->settled_at, settled_wait = list->settled_wait;
    pthread_mutex_unlock(&list->lock);

    while (file_clock() < settled_at && clock_now() < settled_wait)
        nanosleep(&moment, NULL);
}

void watchlist_add_content(struct watchlist *list, const char *path) {
    if (!lists(list, STAMP_CONTENT, path))
        add(list, STAMP_CONTENT, path, sight(STAMP_CONTENT, path, (struct sighting){0}));
}

void watchlist_add_reading(struct watchlist *list, const char *path, struct buffer *news) {
    const struct sighting unsteady = {.state = digest_of(slice_of("unsteady"))};

    pthread_mutex_lock(&list->lock);
    struct stamp *stamp = map_get(&list->index, key_of(STAMP_CONTENT, path));
    struct sighting before = stamp ? stamp->seen : (struct sighting){0};
    pthread_mutex_unlock(&list->lock);
    if (digest_equal(before.state, unsteady.state))
        return;

    struct sighting now = sight(STAMP_CONTENT, path, before);

    pthread_mutex_lock(&list->lock);
    if (!stamp) {
        stamp = stamp_new(STAMP_CONTENT, slice_of(path), now);
        stamp_encode(stamp, news);
        adopt(list, stamp);
    } else if (digest_equal(now.state, stamp->seen.state)) {
        stamp->seen = now;
    } else {
        stamp->seen = unsteady;
        stamp_encode(stamp, news);
    }
    pthread_mutex_unlock(&list->lock);
}

void watchlist_add_bytes(struct watchlist *list, const char *path, struct slice content) {
    /* The status may be newer than the bytes, so it gives a time but no proof. */
    struct sighting seen = sight(STAMP_STATUS, path, (struct sighting){0});

    seen.state = of_kind(digest_of(content), S_IFREG);
    add(list, STAMP_CONTENT, path, seen);
}

bool watchlist_current(struct watchlist *list) {
    bool current = true;

    pthread_mutex_lock(&list->lock);
    for (size_t i = 0; current && i < list->stamps.all.count; i++) {
        struct stamp *stamp = list->stamps.all.items[i];
        struct sighting before = stamp->seen;

        pthread_mutex_unlock(&list->lock);
        struct sighting now = sight(stamp->kind, stamp->path, before);
        pthread_mutex_lock(&list->lock);

        list->newest = MAX(list->newest, now.changed);
        current = digest_equal(now.state, before.state);
        if (current)
            stamp->seen = now;
    }
    pthread_mutex_unlock(&list->lock);
    return current;
}

struct timespec watchlist_newest(struct watchlist *list) {
    pthread_mutex_lock(&list->lock);
    int64_t newest = list->newest;
    pthread_mutex_unlock(&list->lock);
    return clock_timespec(newest);
}

void watchlist_encode(struct watchlist *list, struct buffer *out) {
    pthread_mutex_lock(&list->lock);
    vector_each (stamp, &list->stamps.all)
        stamp_encode(*stamp, out);
    pthread_mutex_unlock(&list->lock);
}

static bool decode(struct slice encoded, struct stamps *stamps) {
    struct wire in = wire_over(encoded);

    while (wire_has_more(&in)) {
        enum stamp_kind kind = (enum stamp_kind)wire_below(&in, STAMP_KINDS);
        struct slice path = wire_bytes(&in);
        struct sighting seen;

        seen.state = wire_digest(&in);
        seen.proof = wire_digest(&in);
        seen.changed = (int64_t)wire_below(&in, INT64_MAX);
        in.failed |= !path.size || memchr(path.data, '\0', path.size);
        vector_push(&stamps->all, stamp_new(kind, path, seen));
    }
    return !in.failed;
}

/* Looks at those of the stamps that are new to the list. */
static bool verify_new(struct watchlist *list, struct stamps *stamps) {
    vector_each (each, &stamps->all) {
        struct stamp *stamp = *each;

        if (lists(list, stamp->kind, stamp->path))
            continue;

        struct sighting now = sight(stamp->kind, stamp->path, stamp->seen);
        if (!digest_equal(now.state, stamp->seen.state))
            return false;
        stamp->seen = now;
    }
    return true;
}

static bool agrees(const struct watchlist *list, struct stamps *stamps) {
    vector_each (stamp, &stamps->all) {
        const struct stamp *ours = map_get(&list->index, key_of((*stamp)->kind, (*stamp)->path));

        if (ours && !digest_equal(ours->seen.state, (*stamp)->seen.state))
            return false;
    }
    return true;
}

bool watchlist_merge(struct watchlist *list, struct slice encoded, bool verify) {
    struct stamps stamps = {0};
    bool merged = decode(encoded, &stamps) && (!verify || verify_new(list, &stamps));

    pthread_mutex_lock(&list->lock);
    merged = merged && agrees(list, &stamps);
    for (size_t i = 0; merged && i < stamps.all.count; i++) {
        adopt(list, stamps.all.items[i]);
        stamps.all.items[i] = NULL;
    }
    pthread_mutex_unlock(&list->lock);
    stamps_release(&stamps);
    return merged;
}
