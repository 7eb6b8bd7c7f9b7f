/* A growable array of any type. Zeroed, it is empty; growing moves its items. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t size) {
    if (LIKELY(items && count < *capacity))
        return items;
    *capacity = MAX(2 * count, 4);
    return memory_resize(items, *capacity, size);
}

/* The item is evaluated after the vector has grown, so it must not point into it. */
#define vector_push(vector, ...)                                                                   \
    do {                                                                                           \
        (vector)->items = vector_make_room((vector)->items, (vector)->count, &(vector)->capacity,  \
                                           sizeof(__typeof__(*(vector)->items)));                  \
        (vector)->items[(vector)->count] = (__VA_ARGS__);                                          \
        (vector)->count++;                                                                         \
    } while (0)

#define vector_pop(vector) ((vector)->items[--(vector)->count])
#define vector_last(vector) ((vector)->items[(vector)->count - 1])

/* Declares `item` as a pointer to each item in turn. */
#define vector_each(item, vector)                                                                  \
    for (__typeof__(&*(vector)->items) item = (vector)->items;                                     \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_release(vector)                                                                     \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
