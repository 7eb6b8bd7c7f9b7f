/* libfuse's low-level API, at the version that we are written for. */
#pragma once

#include <features.h>

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 34
#error "rddfs needs the GNU C library, 2.34 or later"
#endif

/* An older libfuse does not know of this version, and gives the newest interface that it has. */
#define FUSE_USE_VERSION 312

#include <fuse_lowlevel.h>

#if FUSE_MAJOR_VERSION == 3 && FUSE_MINOR_VERSION < 10
#error "rddfs needs libfuse 3.10 or later"
#endif
