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

int ctl_file_open(const struct request *request, struct node *node, struct ctl_file *real_file) {
    struct nodes *nodes = request->mount->nodes;
    struct handle *handle = nodes_share_handle(nodes, node);
    char *path = nodes_path(nodes, node, request->mount->settings->engine.ctl);

    if (handle && handle->fd >= 0)
        real_file->fd = fcntl(handle->fd, F_DUPFD_CLOEXEC, 0);
    else
        real_file->fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int code = real_file->fd < 0 ? errno : 0;

    snprintf(real_file->path, sizeof real_file->path, "/proc/self/fd/%d", real_file->fd);
    nodes_close_handle(nodes, handle);
    free(path);
    return code;
}

void ctl_file_close(struct ctl_file *real_file) {
    file_close(&real_file->fd);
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
    struct ctl_file real_file;
    int code = ctl_file_open(request, node, &real_file);

    (void)handle;
    (void)inquiry;
    if (!code && fstat(real_file.fd, attributes) < 0)
        code = errno;
    ctl_file_close(&real_file);

    /* The real folder is private, but ctl/ itself is as open as the rest of the mount. */
    if (ctl_is_top(node)) {
        attributes->st_ino = node->inode;
        attributes->st_mode = ctl_type.mode;
    }
    return code;
}

static int ctl_lookup(struct request *request, struct node *folder, const char *name,
                      struct entry *entry) {
    struct ctl_file real_file;
    struct stat real;
    int code = ctl_file_open(request, folder, &real_file);

    if (!code && fstatat(real_file.fd, name, &real, AT_SYMLINK_NOFOLLOW) < 0)
        code = errno;
    if (!code && S_ISDIR(real.st_mode) && !request_may_read(request, real.st_mode))
        code = EACCES;
    if (!code)
        ctl_entry_init(entry, request, folder, name, &real);
    ctl_file_close(&real_file);
    return code;
}

static void list_real(void *listing, const struct dirent *real) {
    listing_add_real(listing, real);
}

static int ctl_list(struct request *request, struct node *folder, struct listing *listing) {
    struct ctl_file real_file;
    int code = ctl_file_open(request, folder, &real_file);

    if (!code)
        code = listing_scan(real_file.path, list_real, listing);
    ctl_file_close(&real_file);
    return code;
}

static int ctl_follow(struct request *request, struct node *link, struct buffer *path) {
    struct ctl_file real_file;
    int code = ctl_file_open(request, link, &real_file);
    if (code)
        return code;

    ssize_t size = readlinkat(real_file.fd, "", buffer_reserve(path, PATH_MAX), PATH_MAX);
    ctl_file_close(&real_file);
    if (size < 0)
        return errno;
    path->size += (size_t)size;
    return 0;
}

static int ctl_open(struct request *request, struct handle *handle, int flags) {
    struct ctl_file real_file;
    struct stat real;
    int code = ctl_file_open(request, handle->node, &real_file);

    if (!code && (fstat(real_file.fd, &real) < 0 || !request_may_read(request, real.st_mode)))
        code = EACCES;
    if (!code) {
        handle->fd = open(real_file.path, ctl_open_flags(flags));
        code = handle->fd < 0 ? errno : 0;
    }
    ctl_file_close(&real_file);
    return code;
}

static int ctl_read(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                    bool partial, struct held_bytes *chunk) {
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
