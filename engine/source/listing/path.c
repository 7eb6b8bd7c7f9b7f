#include "source/listing/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    MOST_LINKS = 40 /* as in the kernel */
};

struct descent {
    const char *const *hidden;
    struct buffer real; /* empty at the root */
    struct stat status;
    int links;
};

/* Takes the next name off the front of *rest; it is empty at the end. */
static struct slice take_name(const char **rest) {
    const char *name = *rest + strspn(*rest, "/");

    *rest = strchrnul(name, '/');
    return (struct slice){name, (size_t)(*rest - name)};
}

static void start_at(struct buffer *path, const char *folder) {
    path->size = 0;
    if (strcmp(folder, "/") != 0)
        buffer_append(path, folder, strlen(folder));
}

static void add_name(struct buffer *path, struct slice name) {
    if (slice_equal(name, slice_of(".")))
        return;
    buffer_append_byte(path, '/');
    buffer_append(path, name.data, name.size);
}

static void drop_name(struct buffer *path) {
    while (path->size && path->data[--path->size] != '/')
        continue;
}

static const char *text_of(struct buffer *path) {
    return path->size ? buffer_string(path) : "/";
}

static int look(struct descent *descent) {
    const char *real = text_of(&descent->real);

    for (const char *const *folder = descent->hidden; folder && *folder; folder++)
        if (strcmp(real, *folder) == 0 || path_shorten(real, *folder) != real)
            return PATH_HIDDEN;

    if (lstat(real, &descent->status) == 0)
        return 0;
    return errno == ENOTDIR || errno == ENAMETOOLONG ? ENOENT : errno;
}

static int descend(struct descent *descent, struct slice name);

static int follow_link(struct descent *descent) {
    char target[PATH_MAX];

    if (++descent->links > MOST_LINKS)
        return ELOOP;

    ssize_t size = readlink(text_of(&descent->real), target, sizeof target - 1);
    if (size < 0)
        return errno;
    target[size] = '\0';

    drop_name(&descent->real);
    if (target[0] == '/')
        descent->real.size = 0;

    const char *rest = target;
    int failure = descend(descent, slice_of("."));
    for (struct slice name; !failure && (name = take_name(&rest)).size;)
        failure = descend(descent, name);
    return failure == ENOENT ? PATH_DANGLING : failure;
}

static int descend(struct descent *descent, struct slice name) {
    if (slice_equal(name, slice_of("..")))
        drop_name(&descent->real);
    else
        add_name(&descent->real, name);

    int failure = look(descent);
    return !failure && S_ISLNK(descent->status.st_mode) ? follow_link(descent) : failure;
}

int path_find(const struct path *folder, const char *name, const char *const *hidden,
              struct path *found) {
    struct descent descent = {.hidden = hidden};
    struct buffer written = {0};

    if (name[0] != '/') {
        start_at(&descent.real, folder->real);
        start_at(&written, folder->written);
    }

    int failure = name[strspn(name, "/")] ? 0 : look(&descent);
    for (struct slice next; (next = take_name(&name)).size;) {
        if (!failure)
            failure = descend(&descent, next);

        if (!failure && slice_equal(next, slice_of("..")))
            start_at(&written, text_of(&descent.real));
        else
            add_name(&written, next);
    }

    found->written = string_copy(text_of(&written));
    found->real = string_copy(text_of(&descent.real));
    found->status = descent.status;
    buffer_release(&written);
    buffer_release(&descent.real);
    return failure;
}

void path_release(struct path *path) {
    free(path->written);
    free(path->real);
    *path = (struct path){0};
}

bool path_is_subfolder(DIR *folder, const struct dirent *entry) {
    struct statx status;

    /* With these flags, a filesystem that is mounted there is not asked. */
    return entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
           statx(dirfd(folder), entry->d_name,
                 AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_TYPE,
                 &status) == 0 &&
           S_ISDIR(status.stx_mode) && !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

const char *path_shorten(const char *path, const char *folder) {
    size_t size = strlen(folder);

    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}
