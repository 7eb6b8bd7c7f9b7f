#include "node.h"

#include <pthread.h>

#include "base/file.h"
#include "base/map.h"

enum {
    SECTOR_SIZE = 512,
    READ_SIZE = 1 << 20 /* tools read st_blksize at a time, and each read is a round trip */
};

struct nodes {
    struct node *root;

    pthread_mutex_t lock; /* guards the rest */
    struct list all;
    struct map by_name; /* the nodes that a later lookup may find again */
};

struct node *node_begin(struct request *request, fuse_req_t fuse, fuse_ino_t id) {
    request_begin(request, fuse);
    return nodes_get(request->mount->nodes, id);
}

void node_set_target(struct node *node, enum target_kind kind, const char *name) {
    free((char *)node->target.name);
    node->target = (struct target){kind, name ? string_copy(name) : NULL};
}

/* Kept below 2^53, where languages that hold every number in a double can still tell them apart. */
ino_t node_child_inode(const struct node *folder, const char *name) {
    return digest_join_text(map_key_number(folder->inode), name).low >> 11;
}

struct digest node_origin_of(const struct stat *real) {
    return digest_join_number((struct digest){real->st_dev, real->st_ino}, real->st_mode & S_IFMT);
}

void attributes_set_size(struct stat *attributes, uint64_t size) {
    attributes->st_size = (off_t)size;
    attributes->st_blocks = (blkcnt_t)((size + SECTOR_SIZE - 1) / SECTOR_SIZE);
}

void attributes_set_time(struct stat *attributes, struct timespec time) {
    attributes->st_atim = attributes->st_mtim = attributes->st_ctim = time;
}

struct stat node_attributes(const struct node *node, const struct mount *mount) {
    struct stat attributes = {
        .st_ino = node->inode,
        .st_mode = node->type->mode,
        .st_nlink = 1,
        .st_uid = mount->owner,
        .st_gid = mount->group,
        .st_blksize = READ_SIZE,
    };

    attributes_set_size(&attributes, node->type->generated ? SIZE_HUGE : 0);
    attributes_set_time(&attributes, mount->started);
    return attributes;
}

static struct node *node_new(const struct node_type *type, const char *name) {
    struct node *node = NEW(struct node);

    node->type = type;
    node->name = string_copy(name);
    list_init(&node->handles);
    list_init(&node->member);
    return node;
}

struct node *entry_init(struct entry *entry, const struct request *request, struct node *folder,
                        const char *name, const struct node_type *type) {
    struct node *node = node_new(type, name);

    node->parent = folder;
    node->inode = node_child_inode(folder, name);
    node_set_target(node, folder->target.kind, folder->target.name);
    *entry = (struct entry){node, node_attributes(node, request->mount)};
    return node;
}

struct handle *handle_new(struct node *node) {
    struct handle *handle = NEW(struct handle);

    handle->node = node;
    handle->fd = -1;
    handle->size = SIZE_UNKNOWN;
    handle->references = 1;
    clock_gettime(CLOCK_REALTIME, &handle->opened);
    list_init(&handle->member);
    return handle;
}

void handle_read_text(const struct handle *handle, uint64_t offset, size_t size,
                      struct held_bytes *chunk) {
    struct slice text = buffer_slice(&handle->text);
    size_t start = MIN(offset, text.size);

    buffer_append(&chunk->copy, text.data + start, MIN(size, text.size - start));
    chunk->bytes = buffer_slice(&chunk->copy);
}

static void handle_free(struct handle *handle) {
    if (handle->view)
        view_close(handle->view);
    if (handle->follower)
        follower_close(handle->follower);
    file_close(&handle->fd);
    buffer_release(&handle->text);
    links_release(&handle->links);
    free(handle);
}

/* Handles remain only if the mount was taken from under their users. */
static void node_free(struct node *node) {
    for (struct list *member = node->handles.next, *next; member != &node->handles; member = next) {
        next = member->next;
        handle_free(CONTAINER_OF(member, struct handle, member));
    }
    free((char *)node->target.name);
    free(node->name);
    free(node);
}

struct nodes *nodes_new(const struct node_type *root_type) {
    struct nodes *nodes = NEW(struct nodes);

    nodes->root = node_new(root_type, "");
    nodes->root->inode = FUSE_ROOT_ID;
    pthread_mutex_init(&nodes->lock, NULL);
    list_init(&nodes->all);
    return nodes;
}

void nodes_free(struct nodes *nodes) {
    for (struct list *member = nodes->all.next, *next; member != &nodes->all; member = next) {
        next = member->next;
        node_free(CONTAINER_OF(member, struct node, member));
    }
    node_free(nodes->root);
    map_release(&nodes->by_name, NULL);
    free(nodes);
}

struct node *nodes_get(struct nodes *nodes, fuse_ino_t id) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an ID is the node's address */
    return id == FUSE_ROOT_ID ? nodes->root : (struct node *)(uintptr_t)id;
}

static struct digest key_of(const struct node *folder, const char *name) {
    return digest_join_text(map_key_number((uintptr_t)folder), name);
}

fuse_ino_t nodes_adopt(struct nodes *nodes, struct node *node) {
    struct digest key = key_of(node->parent, node->name);

    pthread_mutex_lock(&nodes->lock);
    struct node *known = map_get(&nodes->by_name, key);
    if (known && known->type == node->type && digest_equal(known->origin, node->origin)) {
        node_free(node);
        node = known;
    } else {
        node->parent->references++;
        list_append(&nodes->all, &node->member);
        if (!node->type->generated)
            map_put(&nodes->by_name, key, node);
    }
    node->references++;
    pthread_mutex_unlock(&nodes->lock);
    return (uintptr_t)node;
}

static void release(struct nodes *nodes, struct node *node, uint64_t references) {
    while (node != nodes->root && (node->references -= references) == 0) {
        struct node *parent = node->parent;
        struct digest key = key_of(parent, node->name);

        if (map_get(&nodes->by_name, key) == node)
            map_remove(&nodes->by_name, key);
        list_remove(&node->member);
        node_free(node);
        node = parent;
        references = 1;
    }
}

void nodes_forget(struct nodes *nodes, fuse_ino_t id, uint64_t lookups) {
    pthread_mutex_lock(&nodes->lock);
    release(nodes, nodes_get(nodes, id), lookups);
    pthread_mutex_unlock(&nodes->lock);
}

void nodes_hold(struct nodes *nodes, struct node *node, struct handle *handle) {
    pthread_mutex_lock(&nodes->lock);
    node->references++;
    if (handle)
        handle->references++;
    pthread_mutex_unlock(&nodes->lock);
}

void nodes_let_go(struct nodes *nodes, struct node *node, struct handle *handle) {
    nodes_close_handle(nodes, handle);
    nodes_forget(nodes, (uintptr_t)node, 1);
}

void nodes_unlink(struct nodes *nodes, struct node *folder, const char *name) {
    pthread_mutex_lock(&nodes->lock);
    map_remove(&nodes->by_name, key_of(folder, name));
    pthread_mutex_unlock(&nodes->lock);
}

static void place(struct nodes *nodes, struct node *node, struct node *folder, const char *name) {
    folder->references++;
    release(nodes, node->parent, 1);
    free(node->name);
    node->parent = folder;
    node->name = string_copy(name);
    map_put(&nodes->by_name, key_of(folder, name), node);
}

void nodes_move(struct nodes *nodes, struct node *from, const char *old_name, struct node *to,
                const char *new_name, bool exchange) {
    pthread_mutex_lock(&nodes->lock);
    struct node *moved = map_remove(&nodes->by_name, key_of(from, old_name));
    struct node *displaced = map_remove(&nodes->by_name, key_of(to, new_name));

    if (moved)
        place(nodes, moved, to, new_name);
    if (displaced && exchange)
        place(nodes, displaced, from, old_name);
    pthread_mutex_unlock(&nodes->lock);
}

static char *join_names(struct nodes *nodes, const struct node *node, const char *base,
                        bool from_root) {
    VECTOR(const char *) names = {0};
    struct buffer path = {0};

    buffer_format(&path, "%s", base);
    pthread_mutex_lock(&nodes->lock);
    for (; (from_root ? node : node->parent) != nodes->root; node = node->parent)
        vector_push(&names, node->name);
    while (names.count)
        buffer_format(&path, "/%s", vector_pop(&names));
    pthread_mutex_unlock(&nodes->lock);

    vector_release(&names);
    buffer_string(&path);
    return path.data;
}

char *nodes_path(struct nodes *nodes, const struct node *node, const char *base) {
    return join_names(nodes, node, base, false);
}

char *nodes_mounted_path(struct nodes *nodes, const struct node *node, const char *mountpoint) {
    return join_names(nodes, node, mountpoint, true);
}

size_t nodes_hold_namesakes(struct nodes *nodes, ino_t inode, struct node **held, size_t most) {
    size_t count = 0;

    pthread_mutex_lock(&nodes->lock);
    for (struct list *member = nodes->all.next; member != &nodes->all && count < most;
         member = member->next) {
        struct node *node = CONTAINER_OF(member, struct node, member);

        if (node->inode == inode) {
            node->references++;
            held[count++] = node;
        }
    }
    pthread_mutex_unlock(&nodes->lock);
    return count;
}

void nodes_attach_handle(struct nodes *nodes, struct handle *handle) {
    pthread_mutex_lock(&nodes->lock);
    if (list_is_empty(&handle->member))
        list_append(&handle->node->handles, &handle->member);
    pthread_mutex_unlock(&nodes->lock);
}

struct handle *nodes_share_handle(struct nodes *nodes, struct node *node) {
    struct handle *handle = NULL;

    pthread_mutex_lock(&nodes->lock);
    if (!list_is_empty(&node->handles)) {
        handle = CONTAINER_OF(node->handles.next, struct handle, member);
        handle->references++;
    }
    pthread_mutex_unlock(&nodes->lock);
    return handle;
}

void nodes_close_handle(struct nodes *nodes, struct handle *handle) {
    if (!handle)
        return;

    pthread_mutex_lock(&nodes->lock);
    bool last = --handle->references == 0;
    if (last)
        list_remove(&handle->member);
    pthread_mutex_unlock(&nodes->lock);

    if (last)
        handle_free(handle);
}
