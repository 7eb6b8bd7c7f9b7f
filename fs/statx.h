/*
 * A libfuse 3.18 that was built against old C headers, as conda-forge's is, never answers
 * FUSE_STATX, and whoever asks for a file's birth time (stat, or any Rust program) hangs for good.
 */
#pragma once

#include <stdbool.h>

#include "libfuse.h"

/* Has a mounted session refuse that request, after which the kernel makes do with getattr. */
bool statx_refuse(struct fuse_session *session);
