/* Counts pinned memory. Each blob listed has a descriptor, which bounds the walk over them. */
#include "cache/pins.h"

#include "base/clock.h"
#include "base/vector.h"

enum {
    FEW_HOLDS = 64,
    REST_PER_HOLD = 5000 /* nanoseconds between sweeps, which then take a hundredth of the time */
};

struct hold {
    struct list member;
    struct blob *blob;
    size_t entries; /* of the cache, that have this blob */
};

static struct digest key_of(const struct blob *blob) {
    return map_key_number((uintptr_t)blob);
}

static void hold_free(void *item) {
    struct hold *hold = item;

    blob_release(hold->blob);
    free(hold);
}

void pins_init(struct pins *pins) {
    *pins = (struct pins){0};
    pthread_mutex_init(&pins->lock, NULL);
    list_init(&pins->holds);
}

void pins_release(struct pins *pins) {
    map_release(&pins->index, hold_free);
    pthread_mutex_destroy(&pins->lock);
}

void pins_hold(struct pins *pins, struct blob *blob) {
    if (!blob->regions[BLOB_MEMORY].size) {
        blob_retain(blob);
        return;
    }

    pthread_mutex_lock(&pins->lock);
    struct hold *hold = map_get(&pins->index, key_of(blob));
    if (!hold) {
        hold = NEW(struct hold);
        hold->blob = blob_retain(blob);
        map_put(&pins->index, key_of(blob), hold);
        list_append(&pins->holds, &hold->member);
    } else if (!hold->entries) {
        pins->unowned--;
    }
    hold->entries++;
    pthread_mutex_unlock(&pins->lock);
}

void pins_drop(struct pins *pins, struct blob *blob) {
    if (!blob->regions[BLOB_MEMORY].size) {
        blob_release(blob);
        return;
    }

    pthread_mutex_lock(&pins->lock);
    struct hold *hold = map_get(&pins->index, key_of(blob));
    if (--hold->entries == 0)
        pins->unowned++;
    pthread_mutex_unlock(&pins->lock);
}

void pins_sweep(struct pins *pins) {
    VECTOR(struct hold *) unused = {0};
    uint64_t pinned = 0;

    pthread_mutex_lock(&pins->lock);
    list_each (member, &pins->holds) {
        struct hold *hold = CONTAINER_OF(member, struct hold, member);

        if (blob_is_pinned(hold->blob))
            pinned += blob_memory_size(hold->blob);
        else if (!hold->entries)
            vector_push(&unused, hold);
    }
    vector_each (hold, &unused) {
        map_remove(&pins->index, key_of((*hold)->blob));
        list_remove(&(*hold)->member);
    }
    pins->unowned -= unused.count;
    pins->pinned = pinned;
    pins->swept_at = clock_now();
    pthread_mutex_unlock(&pins->lock);

    vector_each (hold, &unused)
        hold_free(*hold);
    vector_release(&unused);
}

uint64_t pins_total(struct pins *pins) {
    pthread_mutex_lock(&pins->lock);
    if (pins->index.count <= FEW_HOLDS ||
        clock_now() - pins->swept_at > (int64_t)pins->index.count * REST_PER_HOLD) {
        pthread_mutex_unlock(&pins->lock);
        pins_sweep(pins);
        pthread_mutex_lock(&pins->lock);
    }

    uint64_t pinned = pins->pinned;
    pthread_mutex_unlock(&pins->lock);
    return pinned;
}

bool pins_have_unowned(struct pins *pins) {
    pthread_mutex_lock(&pins->lock);
    bool any = pins->unowned > 0;
    pthread_mutex_unlock(&pins->lock);
    return any;
}
