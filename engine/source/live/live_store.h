/* What the engine remembers of live and compressed files from one version to the next. Thread-safe.
 */
#pragma once

#include "cache/cache.h"
#include "source/live/held_files.h"
#include "source/live/spool.h"
#include "source/splits/compressed_text.h"

struct live_store {
    struct cache *notes;
    struct spools *spools;
    struct unpacking *unpacking;
    struct held_files held;
};

/* Borrows the cache and the folder, which is for scratch files. */
void live_store_init(struct live_store *store, struct cache *notes, const char *folder);
void live_store_release(struct live_store *store);

/* Notes of a fixed size. They outlast the mount, but any may be forgotten. */
bool live_store_get(struct live_store *store, struct digest key, void *note, size_t size);
void live_store_put(struct live_store *store, struct digest key, const void *note, size_t size);
