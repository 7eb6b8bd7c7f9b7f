/* Large arrays on huge pages, which spare most of their page faults and TLB misses. */
#pragma once

#include "base/buffer.h"

/* Uninitialised, aligned to a cache line, and released with free(). */
void *pages_new(size_t size) __attribute__((returns_nonnull));

/* Gives a buffer at least this capacity. */
void pages_reserve(struct buffer *buffer, size_t capacity);
