/* The links in a .rdd folder. They are relative, so they hold wherever the mount is seen. */
#pragma once

#include "node.h"

/* parents/, children/ or lineage/, by the node's `relation`. */
extern const struct node_type relatives_type;

extern const struct node_type script_link_type;

/* The `describe` of any link: its size is the length of its path. */
int link_describe(struct request *request, struct node *link, struct handle *handle,
                  enum inquiry inquiry, struct stat *attributes);
