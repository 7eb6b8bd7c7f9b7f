#include "ctl.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "listing.h"

bool ctl_is_top(const struct node *node) {
    return !digest_known(node->origin);
}

int ctl_reach(const struct request *request, struct node *node, struct reach *reach) {
    struct nodes *nodes = request->mount->nodes;
    struct handle *handle = nodes_share_handle(nodes, node);
    char *path = nodes_path(nodes, node, request->mount->settings->engine.ctl);

    if (handle && handle->fd >= 0)
        reach->fd = fcntl(handle->fd, F_DUPFD_CLOEXEC, 0);
    else
        reach->fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int code = reach->fd < 0 ? errno : 0;

    snprintf(reach->path, sizeof reach->path, "/proc/self/fd/%d", reach->fd);
    nodes_close_handle(nodes, handle);
    free(path);
    return code;
}

void reach_release(struct reach *reach) {
    file_close(&reach->fd);
}

void ctl_entry_init(struct entry *entry, const struct request *request, struct node *folder,
                    const char *name, const struct stat *real) {
    struct node *node = entry_init(entry, request, folder, name, &ctl_type);

    node->inode = real->st_ino;
    node->origin = node_origin_of(real);
    entry->attributes = *real;
}

int ctl_open_flags(int flags) {
    return (flags & (O_ACCMODE | O_APPEND | O_EXCL | O_TRUNC | O_SYNC)) | O_NONBLOCK | O_CLOEXEC;
}

static int ctl_describe(struct request *request, struct node *node, struct handle *handle,
                        enum inquiry inquiry, struct stat *attributes) {
    struct reach reach;
    int code = ctl_reach(request, node, &reach);

    (void)handle;
    (void)inquiry;
    if (!code && fstat(reach.fd, attributes) < 0)
        code = errno;
    reach_release(&reach);

    /* The real folder is private, but ctl/ itself is as open as the rest of the mount. */
    if (ctl_is_top(node)) {
        attributes->st_ino = node->inode;
        attributes->st_mode = ctl_type.mode;
    }
    return code;
}

static int ctl_lookup(struct request *request, struct node *folder, const char *name,
                      struct entry *entry) {
    struct reach reach;
    struct stat real;
    int code = ctl_reach(request, folder, &reach);

    if (!code && fstatat(reach.fd, name, &real, AT_SYMLINK_NOFOLLOW) < 0)
        code = errno;
    if (!code && S_ISDIR(real.st_mode) && !request_may_read(request, real.st_mode))
        code = EACCES;
    if (!code)
        ctl_entry_init(entry, request, folder, name, &real);
    reach_release(&reach);
    return code;
}

static void list_real(void *listing, const struct dirent *real) {
    listing_add_real(listing, real);
}

static int ctl_list(struct request *request, struct node *folder, struct listing *listing) {
    struct reach reach;
    int code = ctl_reach(request, folder, &reach);

    if (!code)
        code = listing_scan(reach.path, list_real, listing);
    reach_release(&reach);
    return code;
}

static int ctl_follow(struct request *request, struct node *link, struct buffer *path) {
    struct reach reach;
    int code = ctl_reach(request, link, &reach);
    if (code)
        return code;

    ssize_t size = readlinkat(reach.fd, "", buffer_reserve(path, PATH_MAX), PATH_MAX);
    reach_release(&reach);
    if (size < 0)
        return errno;
    path->size += (size_t)size;
    return 0;
}

static int ctl_open(struct request *request, struct handle *handle, int flags) {
    struct reach reach;
    struct stat real;
    int code = ctl_reach(request, handle->node, &reach);

    if (!code && (fstat(reach.fd, &real) < 0 || !request_may_read(request, real.st_mode)))
        code = EACCES;
    if (!code) {
        handle->fd = open(reach.path, ctl_open_flags(flags));
        code = handle->fd < 0 ? errno : 0;
    }
    reach_release(&reach);
    return code;
}

static int ctl_read(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                    bool partial, struct chunk *chunk) {
    ssize_t got = file_read_at(handle->fd, buffer_reserve(&chunk->copy, size), size, offset);

    (void)request;
    (void)partial;
    if (got < 0)
        return errno;
    chunk->bytes = (struct slice){chunk->copy.data, (size_t)got};
    return 0;
}

static int ctl_write(struct request *request, struct handle *handle, uint64_t offset,
                     struct slice bytes) {
    (void)request;
    return file_write_at(handle->fd, bytes.data, bytes.size, offset) ? 0 : errno;
}

const struct node_type ctl_type = {
    .mode = S_IFDIR | 0755, /* of ctl/ itself */
    .describe = ctl_describe,
    .lookup = ctl_lookup,
    .list = ctl_list,
    .follow = ctl_follow,
    .open = ctl_open,
    .read = ctl_read,
    .write = ctl_write,
};
