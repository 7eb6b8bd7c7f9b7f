#include "shuffle/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20
};

void *pages_new(size_t size) {
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    void *memory = memory_new_aligned(size, alignment);

    /* Only advice: a kernel without huge pages refuses it, and nothing is lost. */
    if (size >= HUGE_PAGE)
        madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void pages_reserve(struct buffer *buffer, size_t capacity) {
    if (buffer->capacity >= capacity)
        return;

    char *data = pages_new(capacity + MEMORY_PADDING);
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
}
