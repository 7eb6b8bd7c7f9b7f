/* The requests that change names and attributes, which only the owner may do, and only in ctl/. */
#pragma once

#include "libfuse.h"

void ctl_edit_add_operations(struct fuse_lowlevel_ops *table);
