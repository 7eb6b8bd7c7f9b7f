#include "operations.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ctl_edit.h"
#include "listing.h"
#include "notices.h"
#include "reply.h"
#include "reports.h"
#include "terminals.h"

/* From libfuse 3.17, `want` is only a copy of the lower half of the flags. */
static void decline(struct fuse_conn_info *connection, unsigned feature) {
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17)
    fuse_unset_feature_flag(connection, feature);
#else
    connection->want &= ~feature;
#endif
}

static void on_init(void *mount, struct fuse_conn_info *connection) {
    (void)mount;
    /* It would have the kernel ask for the size before each read. */
    decline(connection, FUSE_CAP_AUTO_INVAL_DATA);
    /* A read in the background has no caller to interrupt it. */
    decline(connection, FUSE_CAP_ASYNC_READ);
    decline(connection, FUSE_CAP_ASYNC_DIO);
}

/* A request that may be abandoned, and what it is about, which therefore lasts until end(). */
struct call {
    struct request request;
    struct node *node;
    struct handle *handle;
};

static struct request *begin(struct call *call, fuse_req_t fuse, fuse_ino_t id,
                             const struct fuse_file_info *opened) {
    call->node = node_begin(&call->request, fuse, id);
    call->handle = opened ? handle_of(opened) : NULL;
    nodes_hold(call->request.mount->nodes, call->node, call->handle);
    request_allow_abandoning(&call->request);
    return &call->request;
}

static void end(struct call *call) {
    nodes_let_go(call->request.mount->nodes, call->node, call->handle);
}

static void on_lookup(fuse_req_t fuse, fuse_ino_t id, const char *name) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);
    struct entry entry;

    if (!notices_answer_lookup(request, call.node, name))
        reply_entry(request, call.node->type->lookup(request, call.node, name, &entry), &entry);
    end(&call);
}

static void on_forget_multi(fuse_req_t fuse, size_t count, struct fuse_forget_data *forgotten) {
    const struct mount *mount = fuse_req_userdata(fuse);

    for (size_t i = 0; i < count; i++)
        nodes_forget(mount->nodes, forgotten[i].ino, forgotten[i].nlookup);
    fuse_reply_none(fuse);
}

static void on_forget(fuse_req_t fuse, fuse_ino_t id, uint64_t lookups) {
    on_forget_multi(fuse, 1, &(struct fuse_forget_data){id, lookups});
}

/* The kernel names the handle when it seeks, but not for fstat(). */
static void on_getattr(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);

    reply_attributes(request, 0, call.node, file ? INQUIRY_SEEK : INQUIRY_STAT);
    end(&call);
}

/* R_OK, W_OK and X_OK have the values of a mode's lowest three bits. */
static int rights_of(const struct request *request, mode_t mode) {
    return (int)(request->from_owner ? (mode & S_IRWXU) >> 6 : mode & (S_IROTH | S_IXOTH));
}

static void on_access(fuse_req_t fuse, fuse_ino_t id, int wanted) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);
    struct stat attributes;

    int code = describe_node(request, call.node, INQUIRY_ACCESS, &attributes);
    if (!code && (wanted & ~rights_of(request, attributes.st_mode)))
        code = EACCES;
    reply_status(request, code);
    end(&call);
}

static void on_readlink(fuse_req_t fuse, fuse_ino_t id) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);
    struct buffer path = {0};

    if (request_end(request, call.node->type->follow(request, call.node, &path)))
        fuse_reply_readlink(fuse, buffer_string(&path));
    buffer_release(&path);
    end(&call);
}

static int open_file(struct request *request, struct node *node, int flags,
                     struct handle **handle) {
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);

    if (writes && !(node->type->write && request->from_owner))
        return EACCES;

    /* Opened again without a lookup, as through /dev/stdin, a node keeps its version. */
    *handle = node->type->generated ? nodes_share_handle(request->mount->nodes, node) : NULL;
    if (*handle)
        return 0;

    if (!request->caller)
        reports_note_stranger();
    *handle = handle_new(node);
    return node->type->open(request, *handle, flags);
}

static void answer_open(struct request *request, struct node *node, struct fuse_file_info *file) {
    struct handle *handle = NULL;

    notices_begin_open(request->mount->notices, node);
    int code = open_file(request, node, file->flags, &handle);
    if (!code)
        notices_watch(request->mount, handle);

    /* Reads then go by what we return, and not by the size that the kernel last heard. */
    file->direct_io = node->type->generated;
    reply_open(request, code, handle, file);
    notices_end_open(request->mount->notices, node);
}

static void on_open(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);

    if (!notices_answer_open(request, file))
        answer_open(request, call.node, file);
    end(&call);
}

static void on_read(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, file);
    struct held_bytes chunk = {0};

    /* A read with no owner is for the page cache, which takes a short one for the end. */
    bool partial = file->lock_owner != 0;
    int code = call.node->type->read(request, call.handle, (uint64_t)offset, size, partial, &chunk);
    terminals_explain(request, call.node, code);
    reply_chunk(request, code, &chunk);
    end(&call);
}

static void on_write(fuse_req_t fuse, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, file);
    struct slice bytes = {data, size};

    if (request_end(request, call.node->type->write(request, call.handle, (uint64_t)offset, bytes)))
        fuse_reply_write(fuse, size);
    end(&call);
}

static void on_release(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *file) {
    const struct mount *mount = fuse_req_userdata(fuse);

    /* Reading may have shown that the file depends on more. */
    (void)id;
    if (handle_of(file) && handle_of(file)->view)
        notices_watch(mount, handle_of(file));
    nodes_close_handle(mount->nodes, handle_of(file));
    fuse_reply_err(fuse, 0);
}

/* A listing that needs a script waits here: during READDIR the kernel holds the folder's lock. */
static void on_opendir(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, NULL);
    struct handle *handle = handle_new(call.node);

    int code = request_admit(request);
    if (!code)
        code = listing_take(request, handle);
    reply_open(request, code, handle, file);
    end(&call);
}

/* The kernel sends one at a time for a handle, and drops an entry that the size cuts short. */
static void on_readdir(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *file) {
    struct call call;
    struct request *request = begin(&call, fuse, id, file);
    struct handle *handle = call.handle;
    bool rewound = offset == 0 && handle->listed;

    int code = rewound ? listing_take(request, handle) : 0;
    handle->listed = true;

    struct held_bytes entries = {0};
    handle_read_text(handle, (uint64_t)offset, size, &entries);
    reply_chunk(request, code, &entries);
    end(&call);
}

/* The only room that a user can fill through the mount is that of ctl/. */
static void on_statfs(fuse_req_t fuse, fuse_ino_t id) {
    const struct mount *mount = fuse_req_userdata(fuse);
    struct statvfs room;

    (void)id;
    if (statvfs(mount->settings->engine.ctl, &room) == 0)
        fuse_reply_statfs(fuse, &room);
    else
        fuse_reply_err(fuse, errno);
}

struct fuse_lowlevel_ops operations_table(void) {
    struct fuse_lowlevel_ops table = {
        .init = on_init,
        .lookup = on_lookup,
        .forget = on_forget,
        .forget_multi = on_forget_multi,
        .getattr = on_getattr,
        .access = on_access,
        .readlink = on_readlink,
        .open = on_open,
        .read = on_read,
        .write = on_write,
        .release = on_release,
        .opendir = on_opendir,
        .readdir = on_readdir,
        .releasedir = on_release,
        .statfs = on_statfs,
    };

    ctl_edit_add_operations(&table);
    return table;
}
