#include "mount_paths.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "names.h"

static bool check_source(const char *path, struct error *error) {
    struct stat status;

    if (stat(path, &status) < 0)
        return error_system(error, "SOURCE must be a folder of input files: %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, ENOTDIR, "%s is a file; give its folder as SOURCE", path);
    if (access(path, X_OK) < 0)
        return error_system(error, "cannot enter %s", path);
    return true;
}

static bool is_dead_mount(int cause) {
    return cause == ENOTCONN || cause == ECONNABORTED;
}

/* Whether the topmost mount on a path is an rddfs. Asks the mount itself nothing. */
static bool is_our_kind(const char *path) {
    int fd = open(path, O_PATH | O_CLOEXEC);
    char *link = string_format("/proc/self/fd/%d", fd);
    char canonical[PATH_MAX] = "";
    bool is_own;
    char *mount = readlink(link, canonical, PATH_MAX - 1) > 0
                      ? engine_mount_around(canonical, &is_own)
                      : NULL;
    bool ours = mount && strcmp(mount, canonical) == 0;

    free(mount);
    free(link);
    file_close(&fd);
    return ours;
}

/* fusermount3 3.14 fails to remove a killed daemon's mount when its owner is not root. */
static void clear_dead_mount(char *path) {
    char *command[] = {"fusermount3", "-uzq", "--", path, NULL};
    struct statfs filesystem;
    pid_t child;

    if (statfs(path, &filesystem) < 0 && is_dead_mount(errno) && is_our_kind(path) &&
        posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0)
        waitpid(child, NULL, 0);
}

static bool explain_unreachable(const char *path, struct error *error) {
    if (errno == ENOENT)
        return error_set(error, ENOENT, "the mountpoint does not exist; make it with: mkdir -p %s",
                         path);
    if (is_dead_mount(errno))
        return error_set(error, ENOTCONN,
                         "a dead mount is in the way; remove it with: fusermount3 -uz %s", path);
    return error_system(error, "cannot use the mountpoint %s", path);
}

static bool check_mountpoint(const char *path, struct error *error) {
    struct statx status;
    struct statfs filesystem;

    if (statfs(path, &filesystem) < 0 || statx(AT_FDCWD, path, 0, STATX_TYPE, &status) < 0)
        return explain_unreachable(path, error);
    if (!S_ISDIR(status.stx_mode))
        return error_set(error, ENOTDIR, "the mountpoint %s is a file; give an empty folder", path);
    if (filesystem.f_type == FUSE_SUPER_MAGIC && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return error_set(error, EBUSY,
                         "the mountpoint is already mounted; choose another, or free it with: "
                         "fusermount3 -u %s",
                         path);
    return true;
}

static bool check_uncovered(const struct engine_options *options, const char *role,
                            const char *path, struct error *error) {
    if (!path_is_within(path, options->mountpoint))
        return true;
    return error_set(error, EINVAL, "a mount on %s would hide %s, %s; mount on an empty folder",
                     options->mountpoint, role, path);
}

/* We could not reach a folder that the mount covers, except through ourselves. */
static bool check_overlaps(const struct engine_options *options, struct error *error) {
    if (!check_uncovered(options, "SOURCE", options->source, error) ||
        !check_uncovered(options, "the --ctl folder", options->ctl, error) ||
        !check_uncovered(options, "the --cache-dir folder", options->cache_dir, error))
        return false;
    if (path_is_within(options->mountpoint, options->ctl))
        return error_set(error, EINVAL, "%s is inside the --ctl folder; mount somewhere else",
                         options->mountpoint);
    return true;
}

static bool make_ctl(const char *path, struct error *error) {
    int fd = file_make_folders(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (fd < 0) {
        error_format_system(error, "cannot keep scripts in %s", path);
        error_append(error, "; give another --ctl");
        return false;
    }
    close(fd);
    return true;
}

bool mount_paths_prepare(struct engine_options *options, struct error *error) {
    clear_dead_mount(options->mountpoint);
    return check_source(options->source, error) && check_mountpoint(options->mountpoint, error) &&
           engine_options_find_ctl(options, error) && engine_options_finish(options, error) &&
           check_overlaps(options, error) && make_ctl(options->ctl, error);
}
