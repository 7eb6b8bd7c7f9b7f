/*
 * The one allocation policy: the heap holds bookkeeping and bounded buffers, so running out of it
 * ends the process. Whatever grows with the data lives in blobs, where failure is an error.
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Buffers and arenas keep this many readable bytes past their contents, for whole-vector loads. */
enum {
    MEMORY_PADDING = 64
};

/* All results are released with free(). */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *memory_new_aligned(size_t size, size_t alignment) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Has this process keep so many freed bytes, in blocks up to a size, for the kernel takes long to
 * map and zero them anew. */
void memory_keep_freed(int largest_block, int bytes);

char *string_copy(const char *text) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

#define NEW(type) ((type *)memory_new(1, sizeof(type)))
