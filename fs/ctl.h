/*
 * ctl/ and everything in it: a window on the real folder of scripts.
 *
 * Each write reaches the real file before it returns, and the engine reads a script when it is next
 * used. So nothing happens on close, and nothing is lost if we are killed. A node holds a
 * descriptor only while it is open: the kernel may remember far more files than we could keep open.
 */
#pragma once

#include "node.h"

extern const struct node_type ctl_type;

/* Whether the node is ctl/ itself, and not something in it. */
bool ctl_is_top(const struct node *node);

/* A way to a node's real file, even one that was unlinked while open. */
struct ctl_file {
    int fd;        /* good for *at() calls, but not for reading or writing */
    char path[32]; /* in /proc, for calls that take no descriptor */
};

int ctl_file_open(const struct request *request, struct node *node, struct ctl_file *real_file);
void ctl_file_close(struct ctl_file *real_file);

/* Makes the entry for a real file in a folder of ctl/. */
void ctl_entry_init(struct entry *entry, const struct request *request, struct node *folder,
                    const char *name, const struct stat *real);

/* The flags with which to open the real file, given those that the caller used. */
int ctl_open_flags(int flags);
