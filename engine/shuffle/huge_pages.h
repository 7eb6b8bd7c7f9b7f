/*
 * Large arrays. They lie on huge pages, and the last few are kept for the worker's next task,
 * because faulting fresh memory in can cost as much as the work done in it.
 */
#pragma once

#include "base/buffer.h"

/* Uninitialised, and aligned to a cache line. */
void *huge_pages_new(size_t size) __attribute__((returns_nonnull));
void huge_pages_free(void *memory); /* accepts anything that free() does */

/* Gives a buffer at least this capacity. Its data should then go to huge_pages_free(). */
void huge_pages_reserve(struct buffer *buffer, size_t capacity);
