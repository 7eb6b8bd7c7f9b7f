/*
 * The files and folders that the kernel knows, and the handles that are open on them.
 *
 * The kernel caches no name and no attribute of ours, so every walk along a path sends a LOOKUP for
 * each part. A folder, a link or a file in ctl/ gets the same node each time. A file that we
 * generate gets a new one, because the kernel keeps one size and one page cache a node, and two
 * versions must never share those. Such a node shows one version for as long as it is open.
 */
#pragma once

#include <sys/stat.h>

#include "base/digest.h"
#include "base/list.h"
#include "request.h"

struct entry;
struct handle;
struct listing;
struct node;

/* How one kind of node behaves. Each function returns 0 or an errno. */
struct node_type {
    mode_t mode;
    bool generated;

    /* Refines attributes that entry_init() would give. `handle` is any open one, or NULL. */
    int (*describe)(struct request *request, struct node *node, struct handle *handle,
                    enum inquiry inquiry, struct stat *attributes);

    /* Folders. The kernel stalls the whole folder during a lookup, so that must never wait. */
    int (*lookup)(struct request *request, struct node *folder, const char *name,
                  struct entry *entry);
    int (*list)(struct request *request, struct node *folder, struct listing *listing);

    /* Links. */
    int (*follow)(struct request *request, struct node *link, struct buffer *path);

    /* Files. A read may be short only at the end, or where `partial` allows it. */
    int (*open)(struct request *request, struct handle *handle, int flags);
    int (*read)(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                bool partial, struct held_bytes *chunk);
    int (*write)(struct request *request, struct handle *handle, uint64_t offset,
                 struct slice bytes);
};

struct node {
    /* Fixed once the node is in the table. */
    const struct node_type *type;
    ino_t inode;          /* the same for a path, whatever its node */
    struct digest origin; /* the real file behind it, if there is one */
    struct target target; /* whose file or folder it is; inherited from the parent */
    union detail {
        struct content content;
        enum report report;
        enum relation relation;
    } detail;

    /* Guarded by the table's lock. Only in ctl/ do the parent and the name ever change. */
    struct node *parent;
    char *name;
    uint64_t references; /* the kernel's lookups, and children */
    struct list handles;
    struct list member;

    unsigned opens; /* under way; notices.c guards it */
};

/* request_begin(), for a request about a node. */
struct node *node_begin(struct request *request, fuse_req_t fuse, fuse_ino_t id);

void node_set_target(struct node *node, enum target_kind kind, const char *name);
ino_t node_child_inode(const struct node *folder, const char *name);
struct digest node_origin_of(const struct stat *real);

/* The attributes that follow from the node's type alone. */
struct stat node_attributes(const struct node *node, const struct mount *mount);
void attributes_set_size(struct stat *attributes, uint64_t size);
void attributes_set_time(struct stat *attributes, struct timespec time);

/* What a lookup found: a node that is not yet in the table. */
struct entry {
    struct node *node;
    struct stat attributes;
};

struct node *entry_init(struct entry *entry, const struct request *request, struct node *folder,
                        const char *name, const struct node_type *type);

/* An open file or folder. Its type fills in what it needs, and all of that is released with it. */
struct handle {
    struct node *node;
    int fd;
    struct view *view;
    struct follower *follower;
    _Atomic uint64_t size;    /* of the view, once anyone has learnt it; else SIZE_UNKNOWN */
    _Atomic unsigned guesses; /* how often its size was asked for, and not known */
    _Atomic bool is_stale;    /* a read for the page cache has failed with ESTALE */
    struct buffer text;
    struct timespec opened;

    /* Of a folder. */
    bool listed;
    _Atomic pid_t lister; /* see listing_memo() */
    struct links links;

    /* Guarded by the table's lock. */
    unsigned references;
    struct list member;
};

struct handle *handle_new(struct node *node);

/* Gives a copy, since the handle may be released the moment that the reply is sent. */
void handle_read_text(const struct handle *handle, uint64_t offset, size_t size,
                      struct held_bytes *chunk);

/* The table. Everything below is thread-safe. */
struct nodes;

struct nodes *nodes_new(const struct node_type *root_type);
void nodes_free(struct nodes *nodes);

struct node *nodes_get(struct nodes *nodes, fuse_ino_t id);

/* Takes an entry's node, counts a lookup, and gives its ID or that of the node it repeats. */
fuse_ino_t nodes_adopt(struct nodes *nodes, struct node *node);
void nodes_forget(struct nodes *nodes, fuse_ino_t id, uint64_t lookups);

/* Keeps a node and, unless it is NULL, a handle, whatever the kernel releases meanwhile. */
void nodes_hold(struct nodes *nodes, struct node *node, struct handle *handle);
void nodes_let_go(struct nodes *nodes, struct node *node, struct handle *handle);

/* A later file of this name gets a node of its own, even if it reuses the inode number. */
void nodes_unlink(struct nodes *nodes, struct node *folder, const char *name);

/* Follows a rename. With `exchange`, whatever had the new name takes the old one. */
void nodes_move(struct nodes *nodes, struct node *from, const char *old_name, struct node *to,
                const char *new_name, bool exchange);

/* `base`, and then the node's path below its folder in the root (ctl or in). For free(). */
char *nodes_path(struct nodes *nodes, const struct node *node, const char *base);

/* The same from the root on. */
char *nodes_mounted_path(struct nodes *nodes, const struct node *node, const char *mountpoint);

/* Holds at most `most` of the nodes that one path has, the oldest first, and says how many. */
size_t nodes_hold_namesakes(struct nodes *nodes, ino_t inode, struct node **held, size_t most);

/* Makes a handle that is ready one of its node's, unless it is already. */
void nodes_attach_handle(struct nodes *nodes, struct handle *handle);

/* Another reference to one of the node's handles; NULL if it is not open. */
struct handle *nodes_share_handle(struct nodes *nodes, struct node *node);

/* Gives up a reference to a handle, attached or not. NULL is allowed. */
void nodes_close_handle(struct nodes *nodes, struct handle *handle);
