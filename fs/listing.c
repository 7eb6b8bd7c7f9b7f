#include "listing.h"

#include <limits.h>

struct listing {
    fuse_req_t fuse;
    struct handle *handle;
};

static void add(struct listing *listing, const char *name, mode_t mode, ino_t inode) {
    struct stat attributes = {.st_ino = inode, .st_mode = mode};
    struct buffer *text = &listing->handle->text;
    size_t size = fuse_add_direntry(listing->fuse, NULL, 0, name, NULL, 0);
    off_t next = (off_t)(text->size + size);

    fuse_add_direntry(listing->fuse, buffer_reserve(text, size), size, name, &attributes, next);
    text->size += size;
}

void listing_add(struct listing *listing, const char *name, mode_t mode) {
    if (strlen(name) <= NAME_MAX)
        add(listing, name, mode, node_child_inode(listing->handle->node, name));
}

void listing_add_real(struct listing *listing, const struct dirent *real) {
    add(listing, real->d_name, DTTOIF(real->d_type), real->d_ino);
}

int listing_take(struct request *request, struct handle *handle) {
    struct node *folder = handle->node;
    struct listing listing = {request->fuse, handle};

    handle->lister = handle->listed ? 0 : request->caller;
    handle->text.size = 0;
    add(&listing, ".", S_IFDIR, folder->inode);
    listing_add(&listing, "..", S_IFDIR);
    return folder->type->list ? folder->type->list(request, folder, &listing) : 0;
}

struct handle *listing_memo(const struct listing *listing) {
    return listing->handle->lister ? listing->handle : NULL;
}

struct handle *listing_recall(const struct request *request, struct node *folder) {
    struct handle *handle = nodes_share_handle(request->mount->nodes, folder);

    if (handle && request->caller && handle->lister == request->caller)
        return handle;
    nodes_close_handle(request->mount->nodes, handle);
    return NULL;
}

int listing_scan(const char *path, void (*visit)(void *context, const struct dirent *real),
                 void *context) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno;

    for (;;) {
        errno = 0;
        const struct dirent *real = readdir(folder);
        if (!real)
            break;
        if (strcmp(real->d_name, ".") != 0 && strcmp(real->d_name, "..") != 0)
            visit(context, real);
    }

    int code = errno;
    closedir(folder);
    return code;
}
