/* The replies that give the kernel something to hold, or that several requests share. */
#pragma once

#include "node.h"

/* Each ends the request, and replies with `code` instead if that is an error. */
void reply_status(struct request *request, int code);
void reply_entry(struct request *request, int code, const struct entry *entry);
void reply_attributes(struct request *request, int code, struct node *node, enum inquiry inquiry);

/* These take over the chunk, the reference to the handle, or the descriptor of the new file. */
void reply_chunk(struct request *request, int code, struct held_bytes *chunk);
void reply_open(struct request *request, int code, struct handle *handle,
                struct fuse_file_info *file);
void reply_create(struct request *request, const struct entry *entry, int fd,
                  struct fuse_file_info *file);

/* The handle that a reply put in `file`. */
struct handle *handle_of(const struct fuse_file_info *file);

/* A node's attributes as they are now. INQUIRY_STAT becomes INQUIRY_FSTAT if the node is open. */
int describe_node(struct request *request, struct node *node, enum inquiry inquiry,
                  struct stat *attributes);
