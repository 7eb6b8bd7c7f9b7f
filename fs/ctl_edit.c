#include "ctl_edit.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "ctl.h"
#include "names.h"
#include "notices.h"
#include "reply.h"

/* A node that a request is about to change. The first failure stays in `code`. */
struct edit {
    struct node *node;
    struct ctl_file real_file;
    int code;
};

static struct edit edit_begin(const struct request *request, fuse_ino_t id) {
    struct edit edit = {nodes_get(request->mount->nodes, id), {.fd = -1}, EACCES};

    if (edit.node->type == &ctl_type && request->from_owner)
        edit.code = ctl_file_open(request, edit.node, &edit.real_file);
    return edit;
}

/* Makes a system call unless the edit has already failed. */
#define EDIT_TRY(edit, call)                                                                       \
    do {                                                                                           \
        if (!(edit)->code && (call) < 0)                                                           \
            (edit)->code = errno;                                                                  \
    } while (0)

static int edit_end(struct edit *edit) {
    ctl_file_close(&edit->real_file);
    return edit->code;
}

/* A script's dataset must not take a name that the root of the mount has a use for. */
static struct edit edit_begin_naming(const struct request *request, fuse_ino_t id,
                                     const char *name) {
    struct edit edit = edit_begin(request, id);
    char *dataset = engine_name_of_script(name);

    if (!edit.code && dataset && ctl_is_top(edit.node))
        edit.code = engine_name_is_reserved(dataset)                      ? EINVAL
                    : strlen(dataset) + strlen(DATASET_SUFFIX) > NAME_MAX ? ENAMETOOLONG
                                                                          : 0;
    free(dataset);
    return edit;
}

static void reply_made(struct request *request, struct edit *folder, const char *name) {
    struct entry entry;
    int code = edit_end(folder);

    if (!code)
        code = ctl_type.lookup(request, folder->node, name, &entry);
    reply_entry(request, code, &entry);
}

static void on_create(fuse_req_t fuse, fuse_ino_t id, const char *name, mode_t mode,
                      struct fuse_file_info *file) {
    struct request request;
    request_begin(&request, fuse);

    struct edit folder = edit_begin_naming(&request, id, name);
    int flags = ctl_open_flags(file->flags) | O_CREAT | O_NOFOLLOW;
    int fd = -1;
    struct stat real;
    EDIT_TRY(&folder, fd = openat(folder.real_file.fd, name, flags, mode));
    EDIT_TRY(&folder, fstat(fd, &real));
    if (edit_end(&folder)) {
        file_close(&fd);
        reply_status(&request, folder.code);
        return;
    }

    struct entry entry;
    ctl_entry_init(&entry, &request, folder.node, name, &real);
    reply_create(&request, &entry, fd, file);
}

static void on_mknod(fuse_req_t fuse, fuse_ino_t id, const char *name, mode_t mode, dev_t device) {
    struct request request;
    request_begin(&request, fuse);

    struct edit folder = edit_begin_naming(&request, id, name);
    EDIT_TRY(&folder, mknodat(folder.real_file.fd, name, mode, device));
    reply_made(&request, &folder, name);
}

static void on_mkdir(fuse_req_t fuse, fuse_ino_t id, const char *name, mode_t mode) {
    struct request request;
    request_begin(&request, fuse);

    struct edit folder = edit_begin_naming(&request, id, name);
    EDIT_TRY(&folder, mkdirat(folder.real_file.fd, name, mode));
    reply_made(&request, &folder, name);
}

static void on_symlink(fuse_req_t fuse, const char *path, fuse_ino_t id, const char *name) {
    struct request request;
    request_begin(&request, fuse);

    struct edit folder = edit_begin_naming(&request, id, name);
    EDIT_TRY(&folder, symlinkat(path, folder.real_file.fd, name));
    reply_made(&request, &folder, name);
}

static void on_link(fuse_req_t fuse, fuse_ino_t file_id, fuse_ino_t id, const char *name) {
    struct request request;
    request_begin(&request, fuse);

    struct edit file = edit_begin(&request, file_id);
    struct edit folder = edit_begin_naming(&request, id, name);
    if (!folder.code)
        folder.code = file.code;
    EDIT_TRY(&folder,
             linkat(AT_FDCWD, file.real_file.path, folder.real_file.fd, name, AT_SYMLINK_FOLLOW));
    edit_end(&file);
    reply_made(&request, &folder, name);
}

static void remove_entry(fuse_req_t fuse, fuse_ino_t id, const char *name, int flags) {
    struct request request;
    request_begin(&request, fuse);

    struct edit folder = edit_begin(&request, id);
    EDIT_TRY(&folder, unlinkat(folder.real_file.fd, name, flags));
    if (!folder.code)
        nodes_unlink(request.mount->nodes, folder.node, name);
    reply_status(&request, edit_end(&folder));
}

static void on_unlink(fuse_req_t fuse, fuse_ino_t id, const char *name) {
    remove_entry(fuse, id, name, 0);
}

static void on_rmdir(fuse_req_t fuse, fuse_ino_t id, const char *name) {
    remove_entry(fuse, id, name, AT_REMOVEDIR);
}

static void on_rename(fuse_req_t fuse, fuse_ino_t from_id, const char *old_name, fuse_ino_t to_id,
                      const char *new_name, unsigned flags) {
    struct request request;
    request_begin(&request, fuse);

    struct edit from = edit_begin(&request, from_id);
    struct edit to = edit_begin_naming(&request, to_id, new_name);
    if (!to.code)
        to.code = from.code;
    EDIT_TRY(&to, renameat2(from.real_file.fd, old_name, to.real_file.fd, new_name, flags));
    if (!to.code)
        nodes_move(request.mount->nodes, from.node, old_name, to.node, new_name,
                   flags & RENAME_EXCHANGE);
    edit_end(&from);
    reply_status(&request, edit_end(&to));
}

static struct timespec time_to_set(struct timespec time, bool given, bool now) {
    if (now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return given ? time : (struct timespec){.tv_nsec = UTIME_OMIT};
}

static void set_attributes(struct edit *edit, const struct stat *wanted, int which,
                           const struct fuse_file_info *file) {
    const char *path = edit->real_file.path;
    uid_t owner = which & FUSE_SET_ATTR_UID ? wanted->st_uid : (uid_t)-1;
    gid_t group = which & FUSE_SET_ATTR_GID ? wanted->st_gid : (gid_t)-1;
    struct timespec times[] = {
        time_to_set(wanted->st_atim, which & FUSE_SET_ATTR_ATIME, which & FUSE_SET_ATTR_ATIME_NOW),
        time_to_set(wanted->st_mtim, which & FUSE_SET_ATTR_MTIME, which & FUSE_SET_ATTR_MTIME_NOW),
    };

    if (which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID))
        EDIT_TRY(edit, chown(path, owner, group));
    /* `cp -a folder/. ctl` must not open the real folder to everyone. */
    if ((which & FUSE_SET_ATTR_MODE) && !ctl_is_top(edit->node))
        EDIT_TRY(edit, chmod(path, wanted->st_mode));
    if (which & FUSE_SET_ATTR_SIZE)
        EDIT_TRY(edit, file ? ftruncate(handle_of(file)->fd, wanted->st_size)
                            : truncate(path, wanted->st_size));
    EDIT_TRY(edit, utimensat(AT_FDCWD, path, times, 0));
}

static void on_setattr(fuse_req_t fuse, fuse_ino_t id, struct stat *wanted, int which,
                       struct fuse_file_info *file) {
    struct request request;
    struct node *node = node_begin(&request, fuse, id);

    if (notices_answer_setattr(&request, node))
        return;

    /* Some programs truncate `persist` or `drop` before they write, which means nothing. */
    if (node->type->generated && node->type->write && request.from_owner &&
        (which & FUSE_SET_ATTR_SIZE)) {
        reply_attributes(&request, 0, node, INQUIRY_ACCESS);
        return;
    }

    struct edit edit = edit_begin(&request, id);
    set_attributes(&edit, wanted, which, file);
    reply_attributes(&request, edit_end(&edit), node, INQUIRY_STAT);
}

/* Serves files and folders alike. Outside ctl/ there is nothing to save. */
static void on_fsync(fuse_req_t fuse, fuse_ino_t id, int data_only, struct fuse_file_info *file) {
    struct request request;
    request_begin(&request, fuse);

    struct edit edit = edit_begin(&request, id);
    bool applies = edit.code != EACCES;
    int fd = handle_of(file)->fd;
    int folder_fd = -1;
    if (fd < 0)
        EDIT_TRY(&edit, fd = folder_fd = open(edit.real_file.path, O_RDONLY | O_CLOEXEC));
    EDIT_TRY(&edit, data_only ? fdatasync(fd) : fsync(fd));
    file_close(&folder_fd);
    edit_end(&edit);
    reply_status(&request, applies ? edit.code : 0);
}

void ctl_edit_add_operations(struct fuse_lowlevel_ops *table) {
    table->create = on_create;
    table->mknod = on_mknod;
    table->mkdir = on_mkdir;
    table->symlink = on_symlink;
    table->link = on_link;
    table->unlink = on_unlink;
    table->rmdir = on_rmdir;
    table->rename = on_rename;
    table->setattr = on_setattr;
    table->fsync = on_fsync;
    table->fsyncdir = on_fsync;
}
