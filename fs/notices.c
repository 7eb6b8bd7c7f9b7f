/*
 * A watch on a folder hears of any node of that name. A watch on the file itself is on the one node
 * that its lookup happened to get, and keeps the kernel from forgetting that node. So each node
 * that the file still has is touched, by giving it as the answer to the toucher's lookup.
 */
#include "notices.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "computed.h"
#include "reply.h"

enum {
    MOST_NODES = 256
};

struct notices {
    struct mount *mount;
    struct change_watch *watch;
    _Atomic pid_t toucher; /* or 0 */
    const char *path;      /* for the toucher */

    pthread_mutex_t lock; /* guards the rest, and each node's `opens` */
    pthread_cond_t touched;
    struct node *chosen; /* NULL while a new node will do */
    uint64_t size;       /* to tell the kernel of the chosen one */
};

/*
 * If the daemon is killed now, the request is never answered, and this thread can only end once
 * /dev/fuse is closed. So it gives up its share of the descriptors. Its own are opened by bare
 * system calls, since a sanitizer would take their numbers for the other threads'.
 */
static void *touch(void *argument) {
    struct notices *notices = argument;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    struct statfs mounted;

    notices->toucher = gettid();
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
        statfs(notices->mount->settings->engine.mountpoint, &mounted) == 0 &&
        mounted.f_type == FUSE_SUPER_MAGIC) {
        long fd = syscall(SYS_openat, AT_FDCWD, notices->path, O_WRONLY | O_NOFOLLOW);

        if (fd >= 0) {
            syscall(SYS_utimensat, fd, NULL, times, 0);
            syscall(SYS_close, fd);
        }
    }
    notices->toucher = 0;
    return NULL;
}

static void run_toucher(struct notices *notices) {
    pthread_t thread;

    if (pthread_create(&thread, NULL, touch, notices) == 0)
        pthread_join(thread, NULL);
}

/* A size that reaches the kernel during a read makes it add zeros, unless it is the true one. */
static bool choose(struct notices *notices, struct node *node) {
    pthread_mutex_lock(&notices->lock);
    struct handle *handle = nodes_share_handle(notices->mount->nodes, node);
    bool is_safe = !node->opens && (!handle || handle->size != SIZE_UNKNOWN);
    if (is_safe) {
        notices->chosen = node;
        notices->size = handle ? handle->size : SIZE_HUGE;
    }
    pthread_mutex_unlock(&notices->lock);

    nodes_close_handle(notices->mount->nodes, handle);
    return is_safe;
}

static void unchoose(struct notices *notices) {
    pthread_mutex_lock(&notices->lock);
    notices->chosen = NULL;
    notices->size = SIZE_HUGE;
    pthread_cond_broadcast(&notices->touched);
    pthread_mutex_unlock(&notices->lock);
}

static void raise_events(void *context, const char *path, uint64_t inode) {
    struct notices *notices = context;
    struct node *nodes[MOST_NODES];
    size_t count = nodes_hold_namesakes(notices->mount->nodes, inode, nodes, MOST_NODES);
    bool has_touched = false;

    notices->path = path;
    for (size_t i = 0; i < count; i++) {
        if (choose(notices, nodes[i])) {
            run_toucher(notices);
            unchoose(notices);
            has_touched = true;
        }
        nodes_let_go(notices->mount->nodes, nodes[i], NULL);
    }
    if (!has_touched)
        run_toucher(notices);
}

struct notices *notices_new(struct mount *mount, struct error *error) {
    struct notices *notices = NEW(struct notices);

    *notices = (struct notices){.mount = mount,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .touched = PTHREAD_COND_INITIALIZER,
                                .size = SIZE_HUGE};
    notices->watch = change_watch_new(raise_events, notices, error);
    if (notices->watch)
        return notices;
    free(notices);
    return NULL;
}

void notices_free(struct notices *notices) {
    change_watch_free(notices->watch);
    pthread_cond_destroy(&notices->touched);
    pthread_mutex_destroy(&notices->lock);
    free(notices);
}

/* One pass over the parts would push every other file out. */
void notices_watch(const struct mount *mount, const struct handle *handle) {
    const struct node *node = handle ? handle->node : NULL;

    if (!node || node->type != &computed_type ||
        (!handle->follower && (!handle->view || node->detail.content.kind == CONTENT_PART)))
        return;

    char *path = nodes_mounted_path(mount->nodes, node, mount->settings->engine.mountpoint);
    if (handle->follower)
        change_watch_add_follower(mount->notices->watch, path, node->inode, handle->follower);
    else
        change_watch_add_view(mount->notices->watch, path, node->inode, handle->view);
    free(path);
}

bool notices_is_toucher(const struct request *request) {
    return request->caller && request->caller == request->mount->notices->toucher;
}

static struct stat describe(const struct request *request, const struct node *node) {
    struct notices *notices = request->mount->notices;
    struct stat attributes = node_attributes(node, request->mount);

    pthread_mutex_lock(&notices->lock);
    attributes_set_size(&attributes, notices->size);
    pthread_mutex_unlock(&notices->lock);
    return attributes;
}

bool notices_answer_lookup(struct request *request, struct node *folder, const char *name) {
    struct notices *notices = request->mount->notices;

    if (!notices_is_toucher(request))
        return false;

    pthread_mutex_lock(&notices->lock);
    struct node *node = notices->chosen;
    pthread_mutex_unlock(&notices->lock);
    if (!node || node->parent != folder || strcmp(node->name, name) != 0)
        return false;

    struct fuse_entry_param found = {.ino = (uintptr_t)node, .attr = describe(request, node)};
    nodes_hold(request->mount->nodes, node, NULL);
    if (!request_end(request, 0) || fuse_reply_entry(request->fuse, &found) != 0)
        nodes_let_go(request->mount->nodes, node, NULL);
    return true;
}

/* It gets no handle. */
bool notices_answer_open(struct request *request, struct fuse_file_info *file) {
    if (!notices_is_toucher(request))
        return false;

    file->fh = 0;
    file->direct_io = file->keep_cache = true;
    if (request_end(request, 0))
        fuse_reply_open(request->fuse, file);
    return true;
}

bool notices_answer_setattr(struct request *request, struct node *node) {
    if (!notices_is_toucher(request))
        return false;

    struct stat attributes = describe(request, node);
    if (request_end(request, 0))
        fuse_reply_attr(request->fuse, &attributes, 0);
    return true;
}

void notices_begin_open(struct notices *notices, struct node *node) {
    pthread_mutex_lock(&notices->lock);
    while (notices->chosen == node)
        pthread_cond_wait(&notices->touched, &notices->lock);
    node->opens++;
    pthread_mutex_unlock(&notices->lock);
}

void notices_end_open(struct notices *notices, struct node *node) {
    pthread_mutex_lock(&notices->lock);
    node->opens--;
    pthread_mutex_unlock(&notices->lock);
}
