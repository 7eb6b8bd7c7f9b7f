#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_CHUNK = 8 << 10,
    LARGEST_USUAL_CHUNK = 1 << 20
};

struct arena_chunk {
    struct arena_chunk *older;
    char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *older;
    void (*release)(void *);
    void *item;
};

void arena_grow(struct arena *arena, size_t size) {
    size_t usual = MIN(MAX(2 * arena->size, SMALLEST_CHUNK), LARGEST_USUAL_CHUNK);
    size_t capacity = MAX(size, usual);
    struct arena_chunk *chunk = memory_resize(NULL, sizeof *chunk + capacity + MEMORY_PADDING, 1);

    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->end = chunk->bytes + capacity;
    arena->size += capacity;
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_allocate(arena, size);

    return size ? memcpy(copy, data, size) : copy;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *item) {
    struct arena_cleanup *cleanup = arena_allocate(arena, sizeof *cleanup);

    *cleanup = (struct arena_cleanup){arena->cleanups, release, item};
    arena->cleanups = cleanup;
}

void arena_reset(struct arena *arena) {
    for (; arena->cleanups; arena->cleanups = arena->cleanups->older)
        arena->cleanups->release(arena->cleanups->item);

    struct arena_chunk *newest = arena->chunks;
    if (!newest)
        return;

    while (newest->older) {
        struct arena_chunk *chunk = newest->older;

        newest->older = chunk->older;
        free(chunk);
    }
    arena->next = newest->bytes;
    arena->size = (size_t)(arena->end - arena->next);
}

void arena_release(struct arena *arena) {
    arena_reset(arena);
    free(arena->chunks);
    *arena = (struct arena){0};
}
