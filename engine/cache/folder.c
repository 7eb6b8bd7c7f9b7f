/* Makes and vets the cache folder. */
#include "cache/folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cache/disk_entry.h"

#define JOIN_PATIENCE (3 * SECOND)
#define JOIN_INTERVAL (5 * MILLISECOND)

bool cache_folder_check(const char *folder, struct error *error) {
    struct stat status;

    if (stat(folder, &status) != 0)
        return error_system(error, "cannot use the cache folder %s", folder);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, ENOTDIR, "%s is not a folder; give another --cache-dir", folder);
    if (status.st_uid != geteuid())
        return error_set(error, EACCES,
                         "the cache folder %s is another user's; give another --cache-dir", folder);
    if (status.st_mode & (S_IWGRP | S_IWOTH))
        return error_set(error, EACCES,
                         "others can write to the cache folder %s; chmod 700 it, or give another "
                         "--cache-dir",
                         folder);
    return true;
}

bool cache_folder_make(const char *folder, struct error *error) {
    if (!file_make_folders(folder))
        return error_system(error, "cannot make the cache folder %s", folder);
    return cache_folder_check(folder, error);
}

char *cache_folder_versioned(const char *folder) {
    return string_format("%s/v%d", folder, CACHE_FORMAT);
}

static bool check_writable(const char *folder, struct error *error) {
    int fd = file_open_nameless(folder);

    if (fd < 0 && errno != ENOSPC && errno != EDQUOT)
        return error_system(error, "cannot write in the cache folder %s", folder);
    file_close(&fd);
    return true;
}

/* Unmounting does not wait for the daemon, so its successor may start while it is still writing. */
static void await_writers(int joined) {
    const struct timespec interval = clock_timespec(JOIN_INTERVAL);
    int64_t deadline = clock_now() + JOIN_PATIENCE;

    while (flock(joined, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && clock_now() < deadline)
        nanosleep(&interval, NULL);
    flock(joined, LOCK_UN);
}

int cache_folder_join(const char *folder, struct error *error) {
    char *path = cache_folder_versioned(folder);
    int joined = -1;

    if (cache_folder_make(path, error) && check_writable(folder, error)) {
        joined = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (joined < 0)
            error_format_system(error, "cannot open the cache folder %s", path);
        else
            await_writers(joined);
    }
    free(path);
    return joined;
}

void cache_folder_set_dirty(int joined, bool dirty) {
    flock(joined, dirty ? LOCK_SH | LOCK_NB : LOCK_UN);
}
