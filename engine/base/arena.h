/*
 * Bump allocation for things that die together, such as the records of a batch. Zeroed, an arena
 * is empty. Memory is 8-aligned, and MEMORY_PADDING bytes past any allocation may be read.
 */
#pragma once

#include "base/memory.h"

struct arena {
    char *next, *end;
    size_t size; /* bytes in all its chunks, and any that its user adds until the next reset */
    struct arena_chunk *chunks;
    struct arena_cleanup *cleanups;
};

void arena_grow(struct arena *arena, size_t size);

static inline void *arena_allocate(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (UNLIKELY(size >= (size_t)(arena->end - arena->next)))
        arena_grow(arena, size);

    void *memory = arena->next;
    arena->next += size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size);

/* Calls release(item) at the next reset, latest first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *item);

/* Forgets the contents and keeps the newest chunk. */
void arena_reset(struct arena *arena);
void arena_release(struct arena *arena);
