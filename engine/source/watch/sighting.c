/*
 * A sighting of content also remembers a status under which the path was hashed, so that hashing is
 * repeated only when that moves. A status is no proof while a write could still leave it the same,
 * so a recent one is not remembered until a later look.
 */
#include "source/watch/sighting.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "source/watch/mapped_writes.h"

/* A write moves the times before it moves the bytes. */
#define LONG_WRITE (50 * MILLISECOND)

enum {
    HASH_PIECE = 256 << 10,
    HASH_LIMIT = 1 << 30 /* a larger side file is known by its status */
};

/* These differ from one login to the next. With them, no environment would ever be met again. */
static const char session_variables[] =
    "@(_|PWD|OLDPWD|SHLVL|SSH_*|TMUX*|STY|WINDOW*|GPG_TTY|XDG_SESSION_*|DBUS_SESSION_BUS_ADDRESS|"
    "INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MANAGERPID)=*";

static int64_t nanoseconds(struct timespec time) {
    const int64_t latest = INT64_MAX / SECOND / 2;

    return MAX(MIN(time.tv_sec, latest), 0) * SECOND + time.tv_nsec;
}

int64_t sighting_clock(void) {
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return nanoseconds(now);
}

/* How finely the filesystem keeps time, to judge by a time that it kept. FAT counts in twos. */
int64_t sighting_granule(const struct stat *status) {
    if (status->st_ctim.tv_nsec == 0)
        return 2 * SECOND;
    return status->st_ctim.tv_nsec % KERNEL_TICK == 0 ? KERNEL_TICK : 1;
}

int64_t sighting_settling_time(const struct stat *status) {
    return nanoseconds(status->st_ctim) + sighting_granule(status);
}

struct sighting sighting_of_status(const struct stat *status) {
    if (!status)
        return (struct sighting){.state = digest_of(slice_of("absent"))};

    int64_t modified = nanoseconds(status->st_mtim), changed = nanoseconds(status->st_ctim);
    uint64_t fields[] = {status->st_dev,     status->st_ino,    (uint64_t)status->st_size,
                         (uint64_t)modified, (uint64_t)changed, mapped_writes_count(status)};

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
static void add_unordered(struct digest *sum, struct digest item) {
    sum->low += item.low;
    sum->high += item.high;
}

static bool hash_folder(const char *path, struct digest *digest) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;

    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        add_unordered(digest, digest_join_number(map_key_text(entry->d_name), entry->d_type));

    bool whole = errno == 0;
    closedir(folder);
    return whole;
}

static struct sighting sight_content(const char *path, const struct stat *status, int64_t started,
                                     struct sighting before) {
    mapped_writes_watch(path, status);

    struct sighting now = sighting_of_status(status);

    if (S_ISREG(status->st_mode) && status->st_size > HASH_LIMIT)
        return now;
    if (digest_equal(now.state, before.proof))
        return before;

    /* Devices and pipes are never opened. */
    struct digest content = {0};
    bool read = S_ISREG(status->st_mode)   ? hash_file(path, (uint64_t)status->st_size, &content)
                : S_ISDIR(status->st_mode) ? hash_folder(path, &content)
                                           : true;

    if (read && started >= sighting_settling_time(status) + LONG_WRITE)
        now.proof = now.state;
    now.state = read ? of_kind(content, status->st_mode) : digest_of(slice_of("unreadable"));
    return now;
}

/* Another machine, or the next boot, may number the device otherwise. */
static struct sighting sight_metadata(struct stat status) {
    status.st_dev = 0;
    return sighting_of_status(&status);
}

static struct sighting sight_presence(const struct stat *status) {
    uint64_t fields[] = {status->st_mode, status->st_uid, status->st_gid,
                         S_ISDIR(status->st_mode) ? status->st_ino : 0};

    return (struct sighting){.state =
                                 digest_of((struct slice){(const char *)fields, sizeof fields})};
}

static struct sighting sight_link(const char *path) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);

    if (size < 0 && errno != EINVAL)
        return sighting_of_status(NULL);
    return (struct sighting){
        .state = of_kind(digest_of((struct slice){target, (size_t)MAX(size, 0)}), S_IFLNK)};
}

static struct sighting sight_variable(const char *name) {
    struct sighting seen = {0};

    if (strcmp(name, WHOLE_ENVIRONMENT) != 0) {
        const char *value = getenv(name);

        seen.state = value ? map_key_text(value) : seen.state;
        return seen;
    }
    for (char **variable = environ; *variable; variable++)
        if (fnmatch(session_variables, *variable, FNM_EXTMATCH) != 0)
            add_unordered(&seen.state, map_key_text(*variable));
    return seen;
}

struct sighting sighting_take(enum stamp_kind kind, const char *path, struct sighting before) {
    int64_t started = sighting_clock();
    struct stat status;

    if (stamp_is_untracked(kind))
        return digest_known(before.state) ? before : sighting_at(clock_wall());
    if (kind == STAMP_VARIABLE)
        return sight_variable(path);
    if (kind == STAMP_LINK)
        return sight_link(path);
    if (stat(path, &status) != 0)
        return sighting_of_status(NULL);

    switch (kind) {
    case STAMP_STATUS:
        return sighting_of_status(&status);
    case STAMP_METADATA:
        return sight_metadata(status);
    case STAMP_PRESENCE:
        return sight_presence(&status);
    default:
        return sight_content(path, &status, started, before);
    }
}

struct sighting sighting_of_bytes(const char *path, struct slice content) {
    /* The status may be newer than the bytes, so it gives a time but no proof. */
    struct sighting seen = sighting_take(STAMP_STATUS, path, (struct sighting){0});

    seen.state = of_kind(digest_of(content), S_IFREG);
    return seen;
}

struct sighting sighting_at(int64_t time) {
    return (struct sighting){.state = {(uint64_t)time, 0}};
}

int64_t sighting_time(struct sighting seen) {
    return (int64_t)MIN(seen.state.low, INT64_MAX / 2);
}

bool sighting_is_absent(struct sighting seen) {
    return digest_equal(seen.state, sighting_of_status(NULL).state);
}
