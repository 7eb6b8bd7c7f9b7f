/*
 * Following paths one name at a time. The kernel would follow a link into our own mount, and the
 * daemon would then wait for itself, so links are resolved here and hidden folders never touched.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>

struct path {
    char *written; /* absolute, with links as the user named them */
    char *real;    /* without links */
    struct stat status;
};

/* Failures that have no errno of their own. */
enum {
    PATH_DANGLING = ENOLINK,
    PATH_HIDDEN = EDEADLK
};

/*
 * Looks `name` up from `folder`, or from the root if it is absolute. Returns 0 or an errno, which
 * is ENOENT for all that is simply not there. Release `found` in either case; `written` is set.
 */
int path_find(const struct path *folder, const char *name, const char *const *hidden,
              struct path *found);
void path_release(struct path *path);

/* Whether an entry is a folder that is safe to enter: not hidden, no link, and no mountpoint. */
bool path_is_subfolder(DIR *folder, const struct dirent *entry);

/* What to call an absolute path in messages: its end, if it lies inside `folder`. */
const char *path_shorten(const char *path, const char *folder);
