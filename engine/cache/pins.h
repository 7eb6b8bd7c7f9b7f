/*
 * The cache's references to blobs. It has just one to each that lies in shared memory, so that any
 * other is a pin, and keeps it after eviction until the pins have gone: the memory is in use until
 * then. Thread-safe.
 */
#pragma once

#include <pthread.h>

#include "base/blob.h"
#include "base/list.h"
#include "base/map.h"

struct pins {
    pthread_mutex_t lock; /* guards the rest */
    struct map index;
    struct list holds;
    size_t unowned;  /* blobs that only their pins keep */
    uint64_t pinned; /* bytes, at the last sweep */
    int64_t swept_at;
};

void pins_init(struct pins *pins);
void pins_release(struct pins *pins);

void pins_hold(struct pins *pins, struct blob *blob);
void pins_drop(struct pins *pins, struct blob *blob);

/* Frees what has been dropped and is not pinned, which is slow. */
void pins_sweep(struct pins *pins);

/* The bytes that are pinned. Among many blobs, the figure may be some milliseconds old. */
uint64_t pins_total(struct pins *pins);

/* Whether a later sweep may have something to free. */
bool pins_have_unowned(struct pins *pins);

static inline bool blob_is_pinned(const struct blob *blob) {
    return blob->references > 1;
}
