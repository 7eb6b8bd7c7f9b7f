#include "reply.h"

#include "terminals.h"

void reply_status(struct request *request, int code) {
    if (request_end(request, code))
        fuse_reply_err(request->fuse, 0);
}

/* The timeouts stay zero: the kernel must ask again every time. */
static struct fuse_entry_param adopt(struct nodes *nodes, const struct entry *entry) {
    return (struct fuse_entry_param){.ino = nodes_adopt(nodes, entry->node),
                                     .attr = entry->attributes};
}

void reply_entry(struct request *request, int code, const struct entry *entry) {
    struct nodes *nodes = request->mount->nodes;

    if (code) {
        request_end(request, code);
        return;
    }

    struct fuse_entry_param found = adopt(nodes, entry);
    if (!request_end(request, 0) || fuse_reply_entry(request->fuse, &found) != 0)
        nodes_forget(nodes, found.ino, 1);
}

int describe_node(struct request *request, struct node *node, enum inquiry inquiry,
                  struct stat *attributes) {
    *attributes = node_attributes(node, request->mount);
    if (!node->type->describe)
        return 0;

    struct handle *handle = nodes_share_handle(request->mount->nodes, node);
    if (handle && inquiry == INQUIRY_STAT)
        inquiry = INQUIRY_FSTAT;

    int code = node->type->describe(request, node, handle, inquiry, attributes);
    nodes_close_handle(request->mount->nodes, handle);
    return code;
}

void reply_attributes(struct request *request, int code, struct node *node, enum inquiry inquiry) {
    struct stat attributes;

    if (!code)
        code = describe_node(request, node, inquiry, &attributes);
    terminals_explain(request, node, code);
    if (request_end(request, code))
        fuse_reply_attr(request->fuse, &attributes, 0);
}

void reply_chunk(struct request *request, int code, struct held_bytes *chunk) {
    if (request_end(request, code))
        fuse_reply_buf(request->fuse, chunk->bytes.data, chunk->bytes.size);
    held_bytes_release(chunk);
}

struct handle *handle_of(const struct fuse_file_info *file) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back the address we gave it */
    return (struct handle *)(uintptr_t)file->fh;
}

void reply_open(struct request *request, int code, struct handle *handle,
                struct fuse_file_info *file) {
    struct nodes *nodes = request->mount->nodes;

    if (!code)
        nodes_attach_handle(nodes, handle);
    file->fh = (uintptr_t)handle;
    if (!request_end(request, code) || fuse_reply_open(request->fuse, file) != 0)
        nodes_close_handle(nodes, handle);
}

void reply_create(struct request *request, const struct entry *entry, int fd,
                  struct fuse_file_info *file) {
    struct nodes *nodes = request->mount->nodes;
    struct fuse_entry_param created = adopt(nodes, entry);
    struct handle *handle = handle_new(nodes_get(nodes, created.ino));

    handle->fd = fd;
    nodes_attach_handle(nodes, handle);
    file->fh = (uintptr_t)handle;
    request_end(request, 0);
    if (fuse_reply_create(request->fuse, &created, file) != 0) {
        nodes_close_handle(nodes, handle);
        nodes_forget(nodes, created.ino, 1);
    }
}
