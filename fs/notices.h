/*
 * Raises inotify's IN_MODIFY and IN_CLOSE_WRITE on a computed file that has gone out of date.
 *
 * A FUSE filesystem cannot ask the kernel for that. So a thread of ours, the *toucher*, does to the
 * file what `touch -m` would, through the mount, and its requests are answered here.
 */
#pragma once

#include "node.h"

struct notices *notices_new(struct mount *mount, struct error *error);

/* Once the connection to the kernel is closed, and before the nodes are freed. */
void notices_free(struct notices *notices);

/* Call it whenever a handle has been opened, polled or closed. Only computed files count. */
void notices_watch(const struct mount *mount, const struct handle *handle);

bool notices_is_toucher(const struct request *request);

/* Each answers a request if that is the toucher's for a file, and says whether it has. */
bool notices_answer_lookup(struct request *request, struct node *folder, const char *name);
bool notices_answer_open(struct request *request, struct fuse_file_info *file);
bool notices_answer_setattr(struct request *request, struct node *node);

/* Around any other open, until its handle is attached. */
void notices_begin_open(struct notices *notices, struct node *node);
void notices_end_open(struct notices *notices, struct node *node);
