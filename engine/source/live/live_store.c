#include "source/live/live_store.h"

enum {
    SPOOL_LIMIT = 256 << 20
};

void live_store_init(struct live_store *store, struct cache *notes, const char *folder) {
    *store = (struct live_store){.notes = notes,
                                 .spools = spools_new(folder, SPOOL_LIMIT),
                                 .unpacking = unpacking_new(notes, folder)};
    held_files_init(&store->held);
}

void live_store_release(struct live_store *store) {
    spools_free(store->spools);
    unpacking_free(store->unpacking);
    held_files_release(&store->held);
}

bool live_store_get(struct live_store *store, struct digest key, void *note, size_t size) {
    struct buffer bytes = {0};
    bool found = cache_get_note(store->notes, key, true, &bytes) && bytes.size == size;

    if (found)
        memcpy(note, bytes.data, size);
    buffer_release(&bytes);
    return found;
}

void live_store_put(struct live_store *store, struct digest key, const void *note, size_t size) {
    cache_put_note(store->notes, key, (struct slice){note, size}, true);
}
