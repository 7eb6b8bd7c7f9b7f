/* The order of the files that one item of a path has found. */
#pragma once

#include <stddef.h>

#include "source/listing/path.h"

/*
 * Sorts them by their paths' bytes, except that the rotated files of a log go before it, the oldest
 * first. Releases each that is an earlier one under another name, and returns how many are left.
 */
size_t file_order_arrange(struct path *files, size_t count);
