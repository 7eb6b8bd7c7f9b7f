#include "shuffle/huge_pages.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    MOST_SPARE_BYTES = 48 << 20
};

/* Oldest first. A worker has one thread. */
static struct {
    void *arrays[MOST_SPARE_BYTES / HUGE_PAGE];
    size_t count, bytes;
} spare;

static void *take_spare(size_t index) {
    void *memory = spare.arrays[index];

    spare.bytes -= malloc_usable_size(memory);
    spare.count--;
    memmove(&spare.arrays[index], &spare.arrays[index + 1], (spare.count - index) * sizeof memory);
    return memory;
}

void *huge_pages_new(size_t size) {
    if (size < HUGE_PAGE)
        return memory_new_aligned(size, CACHE_LINE);

    size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    for (size_t i = 0; i < spare.count; i++)
        if (malloc_usable_size(spare.arrays[i]) / size == 1)
            return take_spare(i);

    /* Only advice: a kernel without huge pages refuses it, and nothing is lost. */
    void *memory = memory_new_aligned(size, HUGE_PAGE);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void huge_pages_free(void *memory) {
    size_t size = malloc_usable_size(memory);

    if (size < HUGE_PAGE || size > MOST_SPARE_BYTES || (uintptr_t)memory % HUGE_PAGE) {
        free(memory);
        return;
    }
    while (spare.bytes + size > MOST_SPARE_BYTES)
        free(take_spare(0));
    spare.arrays[spare.count++] = memory;
    spare.bytes += size;
}

void huge_pages_reserve(struct buffer *buffer, size_t capacity) {
    if (buffer->capacity >= capacity)
        return;

    char *data = huge_pages_new(capacity + MEMORY_PADDING);
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    huge_pages_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
}
