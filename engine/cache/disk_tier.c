/*
 * There is no index to load or to damage: a look-up is an open(). An entry is written as a file
 * without a name and linked in when whole, so a killed writer leaves nothing. Where there are no
 * such files, as on NFS, it is written in a folder of drafts, which is swept when a tier starts.
 *
 * Names change only under an flock on the folder, whose holder also updates the ledger: a small
 * file with the total size and the folder's mtime. If that mtime is not the folder's, then a
 * process died between the two or a user removed files, and the folder is counted again.
 *
 * Eviction works through the list that the last count made, oldest first, passing over what has
 * been used since. One count so pays for replacing the whole tier.
 */
#include "cache/disk_tier.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/vector.h"
#include "cache/folder.h"

enum {
    BLOCK = 4096,
    HALF_KEY_DIGITS = 16,
    CLOCK_SLACK_SECONDS = 60,
    ABANDONED_DRAFT_SECONDS = 600
};

static const char ledger_name[] = "ledger";

struct ledger {
    uint64_t bytes;
    int64_t folder_time;
    struct digest checksum;
};

struct listing {
    VECTOR(struct listed {
        struct digest key;
        int64_t used;
        uint64_t bytes;
    })
    all; /* oldest last */
    uint64_t bytes;
};

struct disk_tier {
    char *path, *drafts;
    uint64_t limit;
    _Atomic uint64_t evictions;

    pthread_mutex_t lock; /* held with the flock; guards the rest */
    int folder;
    uint64_t bytes;
    struct listing candidates;
};

struct path {
    char text[PATH_MAX];
};

static struct path path_to(const struct disk_tier *disk_tier, const char *name) {
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s", disk_tier->path, name);
    return path;
}

static struct path path_of(const struct disk_tier *disk_tier, struct digest key) {
    return path_to(disk_tier, digest_hex(key).text);
}

static bool parse_name(const char *name, struct digest *key) {
    char high[HALF_KEY_DIGITS + 1] = {0};

    if (strlen(name) != 2 * sizeof *key || name[strspn(name, "0123456789abcdef")])
        return false;
    memcpy(high, name, HALF_KEY_DIGITS);
    key->high = strtoull(high, NULL, 16);
    key->low = strtoull(name + HALF_KEY_DIGITS, NULL, 16);
    return true;
}

static uint64_t in_blocks(uint64_t size) {
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static int64_t time_of(const struct stat *status) {
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * SECOND) + status->st_mtim.tv_nsec;
}

static bool set_time(int fd, int64_t time) {
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, clock_timespec(time)};

    return futimens(fd, times) == 0;
}

static bool look_up(int folder, struct digest key, struct listed *entry) {
    struct stat status;

    if (fstatat(folder, digest_hex(key).text, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *entry = (struct listed){key, time_of(&status), in_blocks((uint64_t)status.st_size)};
    return true;
}

static int newest_first(const void *a, const void *b) {
    const struct listed *first = a, *second = b;

    return (first->used < second->used) - (first->used > second->used);
}

static bool list_entries(struct disk_tier *disk_tier, struct listing *listing) {
    DIR *folder = opendir(disk_tier->path);
    if (!folder)
        return false;

    struct timespec now;
    struct digest key;
    struct listed entry;

    clock_gettime(CLOCK_REALTIME, &now);
    listing->all.count = listing->bytes = 0;
    for (const struct dirent *name; (name = readdir(folder));) {
        if (!parse_name(name->d_name, &key) || !look_up(dirfd(folder), key, &entry))
            continue;

        /* Dated by a clock that has since been put back, it would otherwise never leave. */
        if (entry.used / SECOND > now.tv_sec + CLOCK_SLACK_SECONDS &&
            disk_tier_touch(disk_tier, key, 0))
            entry.used = 0;
        vector_push(&listing->all, entry);
        listing->bytes += entry.bytes;
    }
    closedir(folder);

    if (listing->all.count)
        qsort(listing->all.items, listing->all.count, sizeof entry, newest_first);
    return true;
}

static bool recount(struct disk_tier *disk_tier) {
    if (!list_entries(disk_tier, &disk_tier->candidates))
        return false;
    disk_tier->bytes = disk_tier->candidates.bytes;
    return true;
}

static struct digest ledger_checksum(const struct ledger *ledger) {
    return digest_of((struct slice){(const char *)ledger, offsetof(struct ledger, checksum)});
}

static bool read_ledger(const struct disk_tier *disk_tier, struct ledger *ledger) {
    int fd = open(path_to(disk_tier, ledger_name).text, O_RDONLY | O_CLOEXEC);
    bool whole = fd >= 0 && file_read_at(fd, ledger, sizeof *ledger, 0) == sizeof *ledger;

    file_close(&fd);
    return whole && digest_equal(ledger->checksum, ledger_checksum(ledger));
}

/* If this fails, the next holder of the lock counts again. */
static void write_ledger(const struct disk_tier *disk_tier) {
    int fd = openat(disk_tier->folder, ledger_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct stat status;

    if (fd >= 0 && fstat(disk_tier->folder, &status) == 0) {
        struct ledger ledger = {.bytes = disk_tier->bytes, .folder_time = time_of(&status)};

        ledger.checksum = ledger_checksum(&ledger);
        file_write_at(fd, &ledger, sizeof ledger, 0);
    }
    file_close(&fd);
}

static bool load_total(struct disk_tier *disk_tier) {
    struct ledger ledger;
    struct stat status;

    if (!read_ledger(disk_tier, &ledger) || fstat(disk_tier->folder, &status) != 0 ||
        ledger.folder_time != time_of(&status))
        return recount(disk_tier);
    disk_tier->bytes = ledger.bytes;
    return true;
}

/* The folder is opened anew for each use, since it may have been removed. */
static int open_folder(const struct disk_tier *disk_tier, int flags) {
    int fd = open(disk_tier->path, flags | O_CLOEXEC, 0600);

    if (fd < 0 && errno == ENOENT && file_make_folders(disk_tier->path))
        fd = open(disk_tier->path, flags | O_CLOEXEC, 0600);
    return fd;
}

/* Takes both locks. */
static bool begin(struct disk_tier *disk_tier) {
    pthread_mutex_lock(&disk_tier->lock);
    disk_tier->folder = open_folder(disk_tier, O_RDONLY | O_DIRECTORY);
    if (disk_tier->folder >= 0 && TEMP_FAILURE_RETRY(flock(disk_tier->folder, LOCK_EX)) == 0 &&
        load_total(disk_tier))
        return true;

    file_close(&disk_tier->folder);
    pthread_mutex_unlock(&disk_tier->lock);
    return false;
}

static void end(struct disk_tier *disk_tier) {
    write_ledger(disk_tier);
    flock(disk_tier->folder, LOCK_UN); /* a child between fork and exec shares the descriptor */
    file_close(&disk_tier->folder);
    pthread_mutex_unlock(&disk_tier->lock);
}

static bool unlink_entry(struct disk_tier *disk_tier, struct digest key) {
    struct listed entry;

    if (!look_up(disk_tier->folder, key, &entry) ||
        unlinkat(disk_tier->folder, digest_hex(key).text, 0))
        return false;
    disk_tier->bytes -= MIN(disk_tier->bytes, entry.bytes);
    return true;
}

/* Whether the listing shows that evicting all that is older than `since` would be in vain. */
static bool cannot_free(const struct listing *listing, uint64_t wanted, int64_t since) {
    uint64_t found = 0;

    for (size_t i = listing->all.count; i-- > 0 && found < wanted;) {
        if (listing->all.items[i].used >= since)
            return true;
        found += listing->all.items[i].bytes;
    }
    return false;
}

static void evict_candidates(struct disk_tier *disk_tier, uint64_t target, int64_t since) {
    if (cannot_free(&disk_tier->candidates, disk_tier->bytes - target, since))
        return;

    while (disk_tier->bytes > target && disk_tier->candidates.all.count &&
           vector_last(&disk_tier->candidates.all).used < since) {
        struct listed then = vector_pop(&disk_tier->candidates.all), now;

        if (look_up(disk_tier->folder, then.key, &now) && now.used == then.used &&
            unlink_entry(disk_tier, then.key))
            disk_tier->evictions++;
    }
}

static bool make_room(struct disk_tier *disk_tier, uint64_t bytes, int64_t since) {
    uint64_t target = disk_tier->limit - bytes;

    if (disk_tier->bytes > target)
        evict_candidates(disk_tier, target, since);
    if (disk_tier->bytes > target && !disk_tier->candidates.all.count && recount(disk_tier) &&
        disk_tier->bytes > target)
        evict_candidates(disk_tier, target, since);
    return disk_tier->bytes <= target;
}

static bool clear_room(struct disk_tier *disk_tier, uint64_t bytes, int64_t since) {
    if (!begin(disk_tier))
        return false;

    bool cleared = make_room(disk_tier, bytes, since);
    end(disk_tier);
    return cleared;
}

struct disk_tier *disk_tier_new(const char *cache_folder, uint64_t limit) {
    struct disk_tier *disk_tier = NEW(struct disk_tier);
    char *versioned = cache_folder_versioned(cache_folder);

    disk_tier->path = string_format("%s/entries", versioned);
    disk_tier->drafts = string_format("%s/drafts", versioned);
    disk_tier->limit = limit;
    disk_tier->folder = -1;
    pthread_mutex_init(&disk_tier->lock, NULL);
    free(versioned);
    return disk_tier;
}

void disk_tier_free(struct disk_tier *disk_tier) {
    if (!disk_tier)
        return;
    pthread_mutex_destroy(&disk_tier->lock);
    vector_release(&disk_tier->candidates.all);
    free(disk_tier->path);
    free(disk_tier->drafts);
    free(disk_tier);
}

/* A writer that is merely slow loses nothing but its entry. */
static void sweep_drafts(const struct disk_tier *disk_tier) {
    DIR *folder = opendir(disk_tier->drafts);
    struct stat status;

    for (const struct dirent *name; folder && (name = readdir(folder));)
        if (fstatat(dirfd(folder), name->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && time(NULL) - status.st_mtime > ABANDONED_DRAFT_SECONDS)
            unlinkat(dirfd(folder), name->d_name, 0);
    if (folder)
        closedir(folder);
}

void disk_tier_trim(struct disk_tier *disk_tier) {
    sweep_drafts(disk_tier);
    clear_room(disk_tier, 0, INT64_MAX);
}

static int open_entry(const struct disk_tier *disk_tier, struct digest key) {
    return open(path_of(disk_tier, key).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

struct blob *disk_tier_get(struct disk_tier *disk_tier, struct digest key, uint64_t allowance,
                           int64_t time) {
    int fd = open_entry(disk_tier, key);
    if (fd < 0)
        return NULL;

    struct blob *blob = disk_entry_read(fd, key, allowance);
    if (blob)
        set_time(fd, time);
    else if (errno == EBADMSG)
        disk_tier_remove(disk_tier, key);
    file_close(&fd);
    return blob;
}

bool disk_tier_peek(struct disk_tier *disk_tier, struct digest key, struct buffer *meta) {
    int fd = open_entry(disk_tier, key);
    bool found = fd >= 0 && disk_entry_read_meta(fd, key, meta);

    file_close(&fd);
    return found;
}

/* Running tasks need the disk's last free space more than the cache does. */
static bool disk_can_spare(int fd, uint64_t bytes) {
    struct statvfs status;

    return fstatvfs(fd, &status) != 0 || !status.f_blocks ||
           (uint64_t)status.f_bavail * status.f_frsize / 2 >= bytes;
}

/* An entry that is being written. */
struct draft {
    int fd;
    char *path; /* NULL if it has no name */
};

static struct draft draft_open(const struct disk_tier *disk_tier) {
    struct draft draft = {open_folder(disk_tier, O_TMPFILE | O_WRONLY), NULL};

    if (draft.fd < 0 && errno == EOPNOTSUPP && file_make_folders(disk_tier->drafts)) {
        draft.path = string_format("%s/XXXXXX", disk_tier->drafts);
        draft.fd = mkostemp(draft.path, O_CLOEXEC);
    }
    return draft;
}

static bool draft_name(struct draft draft, int folder, const char *name) {
    char unnamed[32];

    if (draft.path)
        return renameat(AT_FDCWD, draft.path, folder, name) == 0;
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", draft.fd);
    return linkat(AT_FDCWD, unnamed, folder, name, AT_SYMLINK_FOLLOW) == 0;
}

static void draft_close(struct draft draft, bool was_named) {
    if (draft.path && draft.fd >= 0 && !was_named)
        unlink(draft.path);
    file_close(&draft.fd);
    free(draft.path);
}

static bool publish(struct disk_tier *disk_tier, struct draft draft, struct digest key,
                    uint64_t bytes, int64_t since) {
    if (!begin(disk_tier))
        return false;
    unlink_entry(disk_tier, key);

    bool published = make_room(disk_tier, bytes, since) &&
                     draft_name(draft, disk_tier->folder, digest_hex(key).text);
    if (published)
        disk_tier->bytes += bytes;
    end(disk_tier);
    return published;
}

bool disk_tier_put(struct disk_tier *disk_tier, struct digest key, const struct blob *blob,
                   struct use use, struct throttle *throttle) {
    uint64_t bytes = in_blocks(disk_entry_file_size(blob));

    /* Only a large entry is worth taking the lock twice, so as not to write it in vain. */
    if (bytes > disk_tier->limit ||
        (bytes > BLOB_HEAD_LIMIT && !clear_room(disk_tier, bytes, use.since)))
        return false;

    struct draft draft = draft_open(disk_tier);
    bool put = draft.fd >= 0 && disk_can_spare(draft.fd, bytes) &&
               disk_entry_write(draft.fd, key, blob, throttle) && set_time(draft.fd, use.time) &&
               publish(disk_tier, draft, key, bytes, use.since);

    draft_close(draft, put);
    return put;
}

bool disk_tier_has(struct disk_tier *disk_tier, struct digest key) {
    return access(path_of(disk_tier, key).text, F_OK) == 0;
}

bool disk_tier_touch(struct disk_tier *disk_tier, struct digest key, int64_t time) {
    int fd = open_entry(disk_tier, key);
    bool touched = fd >= 0 && set_time(fd, time);

    file_close(&fd);
    return touched;
}

bool disk_tier_remove(struct disk_tier *disk_tier, struct digest key) {
    if (!disk_tier_has(disk_tier, key))
        return false;

    /* Without a descriptor to spare for the lock, the entry must still go. */
    if (!begin(disk_tier))
        return unlink(path_of(disk_tier, key).text) == 0;

    bool removed = unlink_entry(disk_tier, key);
    end(disk_tier);
    return removed;
}

uint64_t disk_tier_bytes(struct disk_tier *disk_tier) {
    struct ledger ledger;

    /* A read that overlaps a write may be torn. */
    for (int attempt = 0; attempt < 2; attempt++)
        if (read_ledger(disk_tier, &ledger))
            return ledger.bytes;
    return 0;
}

uint64_t disk_tier_evictions(struct disk_tier *disk_tier) {
    return disk_tier->evictions;
}

/* An entry that has gone meanwhile is not damaged. */
static bool verify_entry(struct disk_tier *disk_tier, struct digest key, bool *damaged) {
    int fd = open_entry(disk_tier, key);
    struct blob *blob = fd >= 0 ? disk_entry_read(fd, key, 0) : NULL;
    bool judged = blob || errno == EBADMSG || errno == ENOENT;

    *damaged = !blob && errno == EBADMSG;
    blob_release(blob);
    file_close(&fd);
    return judged;
}

bool disk_tier_survey(struct disk_tier *disk_tier, enum disk_tier_action action,
                      struct disk_tier_survey *survey, struct error *error) {
    struct listing listing = {0};
    bool done = list_entries(disk_tier, &listing) || errno == ENOENT;

    *survey = (struct disk_tier_survey){listing.all.count, listing.bytes, 0};
    for (size_t i = 0; done && action != DISK_TIER_COUNT && i < listing.all.count; i++) {
        struct digest key = listing.all.items[i].key;
        bool to_remove = true;

        if (action == DISK_TIER_VERIFY)
            done = verify_entry(disk_tier, key, &to_remove);
        if (to_remove) {
            done = disk_tier_remove(disk_tier, key) || errno == ENOENT;
            survey->removed++;
        }
    }
    if (!done)
        error_format_system(error, "cannot go through %s", disk_tier->path);

    /* A damaged file need not be of the size that the ledger was told. */
    if (survey->removed && begin(disk_tier)) {
        recount(disk_tier);
        end(disk_tier);
    }
    vector_release(&listing.all);
    return done;
}
