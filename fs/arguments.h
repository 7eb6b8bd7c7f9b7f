/* A script's args/ folder, in which any name is the script's dataset for one more argument. */
#pragma once

#include "node.h"

/* `folder_type` is that of a .rdd folder. */
int arguments_lookup(struct request *request, struct node *folder, const char *name,
                     const struct node_type *folder_type, struct entry *entry);

/* Appends the path from the root to a script target's file. */
void arguments_append_path(const char *target_name, struct buffer *path);
