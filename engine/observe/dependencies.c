/*
 * Reading is simple. The care goes into what the process writes itself: that is no input, and a
 * result that depended on it would be outdated by its own making.
 *
 * One reading does stay: that a path was absent before the process made it. The next run finds the
 * file there, and from then on depends on it as on any other.
 */
#include "observe/dependencies.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/assertion.h"
#include "observe/clock_use.h"

enum {
    PRIVATE_MODE = 0700
};

enum mark {
    MARK_OWN = 1,      /* all of its bytes are the process's work */
    MARK_MODIFIED = 2, /* written to, or an entry of it was: its times and size tell nothing */
    MARK_MADE = 4,     /* a new folder, into which others may still put files */
    MARK_REMOVED = 8,  /* if that has worked, then its absence is the process's work */
    MARK_BUSY = 16,    /* a folder that programs look at only on their way */
    MARK_EXAMINED = 32 /* an installed file that is watched, or a script that has been searched */
};

/* A path, and where it is. */
struct subject {
    const char *path;
    struct location location;
    bool by_child;
};

void dependencies_init(struct dependencies *dependencies, pid_t process) {
    *dependencies = (struct dependencies){.watch = watchlist_new(), .process = process};
    pthread_mutex_init(&dependencies->lock, NULL);
    places_init(&dependencies->places);
}

void dependencies_release(struct dependencies *dependencies) {
    watchlist_free(dependencies->watch);
    buffer_release(&dependencies->news);
    pthread_mutex_destroy(&dependencies->lock);
    places_release(&dependencies->places);
    map_release(&dependencies->marks, NULL);
    buffer_release(&dependencies->path);
    buffer_release(&dependencies->target);
}

static size_t marks_of(const struct dependencies *dependencies, const char *path) {
    return map_get_number(&dependencies->marks, map_key_text(path));
}

static void mark(struct dependencies *dependencies, struct slice path, size_t marks) {
    struct digest key = digest_of(path);

    pthread_mutex_lock(&dependencies->lock);
    map_put_number(&dependencies->marks, key, map_get_number(&dependencies->marks, key) | marks);
    pthread_mutex_unlock(&dependencies->lock);
}

static void set_place(struct dependencies *dependencies, const char *path, enum place place) {
    pthread_mutex_lock(&dependencies->lock);
    places_set(&dependencies->places, path, place);
    pthread_mutex_unlock(&dependencies->lock);
}

bool dependencies_is_own(struct dependencies *dependencies, const char *path) {
    pthread_mutex_lock(&dependencies->lock);
    bool is_own = marks_of(dependencies, path) & MARK_OWN ||
                  places_find(&dependencies->places, path).place == PLACE_PRIVATE;
    pthread_mutex_unlock(&dependencies->lock);
    return is_own;
}

bool dependencies_may_examine(const struct dependencies *dependencies, const char *path) {
    return places_find(&dependencies->places, path).place != PLACE_IGNORED;
}

static struct slice parent_of(struct slice path) {
    const char *slash = memrchr(path.data, '/', path.size);

    ASSERT(slash);
    return (struct slice){path.data, MAX((size_t)(slash - path.data), 1)};
}

/* The mode, or 0 for what is not there. */
static mode_t mode_of(const char *path, int flags) {
    struct stat status;

    return fstatat(AT_FDCWD, path, &status, flags) == 0 ? status.st_mode : 0;
}

static void depend(struct dependencies *dependencies, enum stamp_kind kind, const char *path) {
    size_t marks = marks_of(dependencies, path);

    if (!(marks & MARK_OWN) && !(marks & MARK_REMOVED && !mode_of(path, AT_SYMLINK_NOFOLLOW)))
        watchlist_add_reading(dependencies->watch, kind, path, &dependencies->news);
}

/* Other programs keep state of their own outside the user's folders, as Java does in /tmp. */
static void depend_on_content(struct dependencies *dependencies, struct subject subject) {
    bool is_shared = subject.by_child && subject.location.place != PLACE_SOURCE;

    depend(dependencies, is_shared ? STAMP_SHARED_CONTENT : STAMP_CONTENT, subject.path);
}

static void depend_on_status(struct dependencies *dependencies, struct subject subject) {
    mode_t mode = mode_of(subject.path, 0);
    bool is_temporary =
        subject.location.place == PLACE_TEMPORARY && !subject.path[subject.location.root];
    bool times_count = (S_ISREG(mode) || S_ISDIR(mode)) && !is_temporary &&
                       !(marks_of(dependencies, subject.path) & (MARK_MODIFIED | MARK_BUSY));

    depend(dependencies, times_count ? STAMP_METADATA : STAMP_PRESENCE, subject.path);
}

/* True the first time only. */
static bool examine(struct dependencies *dependencies, const char *path) {
    bool is_new = !(marks_of(dependencies, path) & MARK_EXAMINED);

    if (is_new)
        mark(dependencies, slice_of(path), MARK_EXAMINED);
    return is_new;
}

/* Packages are large, so no file of theirs is hashed. A compiled module goes by its source. */
static void depend_on_installed(struct dependencies *dependencies, const char *path,
                                enum access_kind kind) {
    if (kind == ACCESS_LIST)
        depend(dependencies, STAMP_SHARED_CONTENT, path);
    else if (!strstr(path, "/__pycache__") && !S_ISDIR(mode_of(path, 0)) &&
             examine(dependencies, path))
        depend(dependencies, STAMP_METADATA, path);
}

/* The reason is the two texts together. */
static void depend_on_untracked(struct dependencies *dependencies, enum stamp_kind kind,
                                const char *start, const char *end) {
    struct buffer reason = {0};

    buffer_append_escaped(&reason, slice_of(start));
    buffer_append_escaped(&reason, slice_of(end));
    if (reason.size)
        watchlist_add_reading(dependencies->watch, kind, buffer_string(&reason),
                              &dependencies->news);
    buffer_release(&reason);
}

static void withdraw(struct dependencies *dependencies, enum stamp_kind kind, const char *path) {
    watchlist_withdraw(dependencies->watch, kind, path, &dependencies->news);
}

static void record_modified(struct dependencies *dependencies, const char *path) {
    mark(dependencies, slice_of(path), MARK_MODIFIED);
    withdraw(dependencies, STAMP_METADATA, path);
}

/* An entry comes or goes. */
static void record_entry(struct dependencies *dependencies, const char *path) {
    char *folder = slice_copy(parent_of(slice_of(path)));

    record_modified(dependencies, folder);
    free(folder);
}

static void on_open(struct dependencies *dependencies, struct subject subject, uint64_t flags) {
    const char *path = subject.path;
    bool reads = (flags & O_ACCMODE) != O_WRONLY, writes = (flags & O_ACCMODE) != O_RDONLY;
    mode_t mode = mode_of(path, 0);

    if ((flags & O_TMPFILE) == O_TMPFILE)
        return;
    if (S_ISFIFO(mode) && reads && subject.location.place != PLACE_TEMPORARY)
        depend_on_untracked(dependencies, STAMP_UNTRACKED, "it reads the named pipe ", path);
    if (S_ISREG(mode) && subject.by_child && !writes && !places_is_system_file(path) &&
        examine(dependencies, path) && clock_use_in_script(path, false))
        depend_on_untracked(dependencies, STAMP_UNTRACKED, basename(path), " reads the clock");
    dependencies->opened_stream = S_ISFIFO(mode) || S_ISCHR(mode);

    /* These open no bytes, or are bound to fail. */
    if (S_ISDIR(mode) || flags & O_PATH || (mode && flags & O_CREAT && flags & O_EXCL) ||
        (mode && writes && access(path, W_OK) != 0)) {
        depend(dependencies, STAMP_PRESENCE, path);
        return;
    }

    bool is_new = !mode && flags & O_CREAT;
    bool is_emptied = mode && flags & O_TRUNC;

    /* Had it been there, the call would have failed. But mkstemp() would only try another name. */
    if (is_new && flags & O_EXCL && !(reads && subject.location.place == PLACE_TEMPORARY))
        depend(dependencies, STAMP_PRESENCE, path);
    if (is_new)
        record_entry(dependencies, path);
    if (is_new || writes)
        record_modified(dependencies, path);

    /* A database is opened for writing even to be read, and "a+" makes one that is missing. */
    if (reads && writes && !(flags & (O_TRUNC | O_EXCL)))
        depend(dependencies, STAMP_SHARED_CONTENT, path);
    else if (reads && !writes && !is_new)
        depend_on_content(dependencies, subject);
    if (is_emptied || (is_new && flags & (O_TRUNC | O_EXCL)) || (reads && writes && mode))
        mark(dependencies, slice_of(path), MARK_OWN);
}

static void on_mkdir(struct dependencies *dependencies, struct subject subject, uint64_t mode) {
    struct slice path = slice_of(subject.path);

    if (mode_of(subject.path, AT_SYMLINK_NOFOLLOW)) {
        depend(dependencies, STAMP_PRESENCE, subject.path);
        return;
    }
    if (subject.location.place == PLACE_TEMPORARY && (mode & ACCESSPERMS) == PRIVATE_MODE)
        set_place(dependencies, subject.path, PLACE_PRIVATE);
    record_entry(dependencies, subject.path);
    record_modified(dependencies, subject.path);
    withdraw(dependencies, STAMP_PRESENCE, subject.path);
    mark(dependencies, path, MARK_MADE);
}

static void on_remove(struct dependencies *dependencies, const char *path) {
    if (!mode_of(path, AT_SYMLINK_NOFOLLOW))
        return;
    record_entry(dependencies, path);
    if (marks_of(dependencies, path) & (MARK_MADE | MARK_MODIFIED))
        for (enum stamp_kind kind = STAMP_CONTENT; kind < STAMP_VARIABLE; kind++)
            withdraw(dependencies, kind, path);
    mark(dependencies, slice_of(path), MARK_REMOVED);
}

/* For a call that fails if its target is there. Returns whether it will. */
static bool is_taken(struct dependencies *dependencies, const char *target) {
    enum place place = places_find(&dependencies->places, target).place;

    if (place == PLACE_SOURCE || place == PLACE_OTHER)
        depend(dependencies, STAMP_PRESENCE, target);
    return place != PLACE_IGNORED && mode_of(target, AT_SYMLINK_NOFOLLOW);
}

static void record_own(struct dependencies *dependencies, const char *path) {
    record_modified(dependencies, path);
    mark(dependencies, slice_of(path), MARK_OWN);
}

static bool is_own(const struct dependencies *dependencies, struct subject subject) {
    return subject.location.place == PLACE_PRIVATE ||
           marks_of(dependencies, subject.path) & MARK_OWN;
}

static void on_rename(struct dependencies *dependencies, struct subject from, const char *to,
                      uint64_t flags) {
    if (flags & RENAME_NOREPLACE && is_taken(dependencies, to))
        return;

    bool was_own = is_own(dependencies, from);
    on_remove(dependencies, from.path);
    record_entry(dependencies, to);
    if (was_own)
        record_own(dependencies, to);
}

/* The new name may be where nothing is watched, or be gone by the next look. The old one stands. */
static void on_link(struct dependencies *dependencies, struct subject from, const char *to) {
    if (!is_own(dependencies, from) && from.location.place != PLACE_IGNORED)
        depend_on_content(dependencies, from);
    if (is_taken(dependencies, to))
        return;
    record_entry(dependencies, to);
    record_own(dependencies, to);
}

/* Nothing in these places is watched. */
static void on_ignored(struct dependencies *dependencies, struct subject subject,
                       enum access_kind kind) {
    if (kind != ACCESS_OPEN && kind != ACCESS_LIST)
        return;
    if (places_is_gauge(subject.path, subject.by_child))
        depend_on_untracked(dependencies, STAMP_UNTRACKED, "it reads ", subject.path);
    else if (!strncmp(subject.path, "/proc/", strlen("/proc/")) &&
             strncmp(subject.path, "/proc/self/", strlen("/proc/self/")) != 0)
        depend_on_untracked(dependencies, STAMP_VARYING, "it reads ", "/proc");
}

static void on_place(struct dependencies *dependencies, const char *path, enum place place) {
    set_place(dependencies, path, place);
    if (place != PLACE_SOURCE)
        return;

    /* A shell asks for the status of its working folder, and realpath() for all above. */
    struct slice folder = slice_of(path);
    for (; folder.size > 1; folder = parent_of(folder))
        mark(dependencies, folder, MARK_BUSY);
    mark(dependencies, folder, MARK_BUSY);
}

/* After "..", or in a folder that may hold links, the path does not tell where it leads. */
static struct subject locate(const struct dependencies *dependencies, const char *path,
                             char real[PATH_MAX]) {
    struct subject written = {path, places_find(&dependencies->places, path), false};
    bool climbs = strstr(path, "/..");

    if ((!climbs && written.location.place != PLACE_PRIVATE) || !realpath(path, real))
        return written;

    struct location location = places_find(&dependencies->places, real);
    if (location.place != written.location.place || location.place == PLACE_INSTALLED)
        return (struct subject){real, location, false};
    return written;
}

static void record_watched(struct dependencies *dependencies, struct subject subject,
                           const struct access *access) {
    switch (access->kind) {
    case ACCESS_OPEN:
        on_open(dependencies, subject, access->flags);
        break;
    case ACCESS_LIST:
        depend_on_content(dependencies, subject);
        break;
    case ACCESS_LSTAT:
        depend(dependencies, STAMP_LINK, subject.path);
        if (!S_ISLNK(mode_of(subject.path, AT_SYMLINK_NOFOLLOW)))
            depend_on_status(dependencies, subject);
        break;
    case ACCESS_STAT:
    case ACCESS_EXECUTE:
        depend_on_status(dependencies, subject);
        break;
    case ACCESS_READLINK:
        depend(dependencies, STAMP_LINK, subject.path);
        break;
    case ACCESS_SPACE:
        if (mode_of(subject.path, 0))
            depend_on_untracked(dependencies, STAMP_UNTRACKED, "it asks how full a disk is", "");
        break;
    case ACCESS_MKDIR:
        on_mkdir(dependencies, subject, access->flags);
        break;
    case ACCESS_REMOVE:
        on_remove(dependencies, subject.path);
        break;
    default:
        depend(dependencies, STAMP_PRESENCE, subject.path);
    }
}

static void record_path(struct dependencies *dependencies, const char *path,
                        const struct access *access) {
    char real[PATH_MAX];
    struct subject subject = locate(dependencies, path, real);

    subject.by_child = tgkill(dependencies->process, access->thread, 0) != 0;
    if (access->kind == ACCESS_RENAME && access->target)
        on_rename(dependencies, subject, places_tidy(access->target, &dependencies->target),
                  access->flags);
    else if (access->kind == ACCESS_LINK && access->target)
        on_link(dependencies, subject, places_tidy(access->target, &dependencies->target));
    else if (subject.location.place == PLACE_INSTALLED)
        depend_on_installed(dependencies, subject.path, access->kind);
    else if (subject.location.place == PLACE_IGNORED)
        on_ignored(dependencies, subject, access->kind);
    else if (subject.location.place != PLACE_PRIVATE)
        record_watched(dependencies, subject, access);
}

void dependencies_add(struct dependencies *dependencies, const struct access *access) {
    if (access->kind == ACCESS_UNTRACKED || access->kind == ACCESS_VARYING) {
        depend_on_untracked(dependencies,
                            access->kind == ACCESS_VARYING ? STAMP_VARYING : STAMP_UNTRACKED,
                            access->text, "");
        return;
    }
    if (access->kind == ACCESS_VARIABLE) {
        if (*access->text)
            watchlist_add_reading(dependencies->watch, STAMP_VARIABLE, access->text,
                                  &dependencies->news);
        return;
    }

    const char *path = places_tidy(access->text, &dependencies->path);
    if (access->kind == ACCESS_PLACE)
        on_place(dependencies, path, (enum place)MIN(access->flags, PLACE_IGNORED));
    else if (access->kind == ACCESS_REQUIRE)
        depend(dependencies, STAMP_CONTENT, path);
    else
        record_path(dependencies, path, access);
}
