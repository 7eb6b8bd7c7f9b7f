/* The requests that any node may get. Each is passed on to the node's type. */
#pragma once

#include "libfuse.h"

/* The session's user data must be a struct mount. */
struct fuse_lowlevel_ops operations_table(void);
