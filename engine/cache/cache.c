/*
 * Joins the two tiers. An item is an entry whose blob is at hand, for either of two reasons:
 *
 *     resident   it is in the memory tier
 *     dirty      the disk has yet to get it, or to hear of its last use
 *
 * A thread at idle priority writes dirty items back while the engine is idle. An item that is dirty
 * and not resident is overflow, held outside the limits: that thread writes it at once, and past a
 * bound so does whoever adds to it.
 *
 * A job evicts only what was last used before it first came here. The weakness is that a job which
 * lasts while others refill the cache can no longer add to it.
 */
#include "cache/cache.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "cache/disk_tier.h"
#include "cache/folder.h"
#include "cache/memory_tier.h"
#include "cache/notes.h"
#include "cache/pins.h"

#define IDLE_DELAY (100 * MILLISECOND) /* the engine's, before writing starts */
#define LONGEST_DELAY (30 * SECOND)    /* with an engine that is never idle */
#define SWEEP_INTERVAL (500 * MILLISECOND)

enum {
    JOBS_REMEMBERED = 1024,
    RESIDENT_DESCRIPTOR_SHARE = 4, /* of RLIMIT_NOFILE */
    OVERFLOW_DESCRIPTOR_SHARE = 32,
    OVERFLOW_MEMORY_SHARE = 8, /* of the memory tier's limit */
    OVERFLOW_MEMORY_LEAST = 8 << 20
};

struct item {
    struct memory_entry entry;
    struct digest key;
    int64_t since;     /* when the job that last used it began */
    struct list queue; /* in `dirty`, `overflowed` or `writing`, or in none */
    bool lasting;      /* it belongs on the disk */
    bool written;      /* it has been there, so may need only its time set */
    bool writing;      /* whoever is writing it will requeue it */
    bool in_overflow;
    bool dropped; /* out of the index */
};

struct overflow {
    uint64_t memory, scratch, descriptors;
};

struct cache {
    struct disk_tier *disk_tier; /* NULL without a disk tier */
    uint64_t disk_limit;
    int folder;
    struct notes *notes;
    struct pins pins;
    struct overflow overflow_limit;
    pthread_t writer;

    pthread_mutex_t lock; /* guards the rest, and the items */
    pthread_cond_t changed;
    struct map items;
    struct memory_tier tier;
    struct list dirty, overflowed, writing; /* oldest first */
    struct overflow overflow;
    bool notes_dirty, busy, stopping;
    int64_t dirty_since, idle_since; /* the first is 0 while nothing is dirty */
    int64_t last_tick;
    uint64_t evictions, removals; /* from memory; from the disk, by request */
    struct job {
        uint64_t id;
        int64_t since;
    } jobs[JOBS_REMEMBERED];
};

/* The time of day, since it is compared across processes, but never the same twice. */
static int64_t tick(struct cache *cache) {
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    cache->last_tick = MAX(cache->last_tick + 1, now.tv_sec * SECOND + now.tv_nsec);
    return cache->last_tick;
}

static struct use use_by(struct cache *cache, uint64_t job) {
    struct job *known = &cache->jobs[job % JOBS_REMEMBERED];
    int64_t now = tick(cache);

    if (job && known->id != job)
        *known = (struct job){job, now};
    return (struct use){now, job ? known->since : now};
}

static void mark_dirty(struct cache *cache) {
    if (cache->dirty_since)
        return;
    cache->dirty_since = clock_now();
    cache_folder_set_dirty(cache->folder, true);
    pthread_cond_signal(&cache->changed);
}

static void set_in_overflow(struct cache *cache, struct item *item, bool in_overflow) {
    const struct blob_region *regions = item->entry.blob->regions;
    uint64_t sign = (uint64_t)(in_overflow - item->in_overflow);

    cache->overflow.memory += sign * memory_entry_cost(&item->entry);
    cache->overflow.scratch += sign * regions[BLOB_DISK].size;
    for (int place = 0; place < BLOB_PLACES; place++)
        cache->overflow.descriptors += sign * (regions[place].fd >= 0);
    item->in_overflow = in_overflow;
}

/* Puts an item where it now belongs, which frees one that is neither resident nor dirty. */
static void requeue(struct cache *cache, struct item *item, bool dirty) {
    bool resident = memory_entry_is_resident(&item->entry);

    set_in_overflow(cache, item, !resident && (dirty || item->writing));
    if (!resident)
        pthread_cond_signal(&cache->changed);
    if (item->writing)
        return;

    list_remove(&item->queue);
    if (dirty) {
        list_append(resident ? &cache->dirty : &cache->overflowed, &item->queue);
        mark_dirty(cache);
    } else if (!resident) {
        if (!item->dropped)
            map_remove(&cache->items, item->key);
        pins_drop(&cache->pins, item->entry.blob);
        free(item);
    }
}

static void evicted(struct memory_tier *tier, struct memory_entry *entry) {
    struct cache *cache = CONTAINER_OF(tier, struct cache, tier);
    struct item *item = CONTAINER_OF(entry, struct item, entry);

    cache->evictions++;
    requeue(cache, item, !list_is_empty(&item->queue));
}

static void forget(struct cache *cache, struct digest key) {
    struct item *item = map_remove(&cache->items, key);
    if (!item)
        return;

    if (memory_entry_is_resident(&item->entry))
        memory_tier_remove(&cache->tier, &item->entry);
    item->dropped = true;
    requeue(cache, item, false);
}

/* The caller requeues the item. */
static struct item *add(struct cache *cache, struct digest key, struct blob *blob,
                        enum storage_level level, uint64_t job) {
    struct item *item = NEW(struct item);
    struct use use = use_by(cache, job);

    pins_hold(&cache->pins, blob);
    memory_entry_init(&item->entry, blob);
    list_init(&item->queue);
    item->key = key;
    item->entry.used = use.time;
    item->since = use.since;
    item->lasting = level & STORAGE_DISK && disk_entry_file_size(blob) <= cache->disk_limit;
    if (level & STORAGE_MEMORY)
        memory_tier_admit(&cache->tier, &item->entry, use.since, evicted);
    map_put(&cache->items, key, item);
    return item;
}

/* Whether the disk may hold, for a moment, an entry that was dropped while it was being written. */
static bool has_stale_write(const struct cache *cache, struct digest key) {
    list_each (member, &cache->writing) {
        const struct item *item = CONTAINER_OF(member, struct item, queue);

        if (item->dropped && digest_equal(item->key, key))
            return true;
    }
    return false;
}

/* When the writer may next work; it is not later than now if it may now. */
static int64_t writing_time(const struct cache *cache) {
    int64_t overdue = cache->dirty_since + LONGEST_DELAY;

    if (cache->overflow.memory)
        return 0;
    return cache->busy ? overdue : MIN(overdue, cache->idle_since + IDLE_DELAY);
}

static void wait_until(struct cache *cache, int64_t time) {
    struct timespec deadline = clock_timespec(time);

    pthread_cond_timedwait(&cache->changed, &cache->lock, &deadline);
}

struct write_back {
    struct throttle throttle;
    struct cache *cache;
    struct item *item;
    bool interrupted;
};

/* Lets the writer give way to the engine in the middle of a large entry. */
static bool proceed(struct throttle *throttle) {
    struct write_back *write_back = CONTAINER_OF(throttle, struct write_back, throttle);
    struct cache *cache = write_back->cache;

    pthread_mutex_lock(&cache->lock);
    while (!cache->stopping && !write_back->item->dropped && clock_now() < writing_time(cache))
        wait_until(cache, writing_time(cache));
    write_back->interrupted = cache->stopping || write_back->item->dropped;
    pthread_mutex_unlock(&cache->lock);
    return !write_back->interrupted;
}

/* Writes back the first item of a queue. The lock is released meanwhile. */
static void flush(struct cache *cache, struct list *queue, bool behind) {
    struct item *item = CONTAINER_OF(queue->next, struct item, queue);
    struct write_back write_back = {{proceed}, cache, item, false};
    struct use use = {item->entry.used, item->since};
    bool written = item->written;

    list_remove(&item->queue);
    list_append(&cache->writing, &item->queue);
    item->writing = true;

    pthread_mutex_unlock(&cache->lock);
    written = (written && disk_tier_touch(cache->disk_tier, item->key, use.time)) ||
              disk_tier_put(cache->disk_tier, item->key, item->entry.blob, use,
                            behind ? &write_back.throttle : NULL);
    pthread_mutex_lock(&cache->lock);

    if (written && item->dropped) {
        pthread_mutex_unlock(&cache->lock);
        disk_tier_remove(cache->disk_tier, item->key);
        pthread_mutex_lock(&cache->lock);
    }
    item->written = written;
    item->writing = false;
    if (write_back.interrupted && !item->dropped) {
        list_remove(&item->queue);
        list_prepend(queue, &item->queue);
    } else {
        requeue(cache, item, !item->dropped && item->entry.used != use.time);
    }
}

/* Writes back one thing that is dirty, and returns false if there was none. */
static bool flush_next(struct cache *cache, bool behind) {
    if (!list_is_empty(&cache->overflowed)) {
        flush(cache, &cache->overflowed, behind);
    } else if (!list_is_empty(&cache->dirty)) {
        flush(cache, &cache->dirty, behind);
    } else if (cache->notes_dirty) {
        cache->notes_dirty = false;
        pthread_mutex_unlock(&cache->lock);
        notes_flush(cache->notes);
        pthread_mutex_lock(&cache->lock);
    } else {
        return false;
    }
    return true;
}

static void sweep(struct cache *cache) {
    if (pins_have_unowned(&cache->pins))
        pins_sweep(&cache->pins);
}

/* Ends a call that may have evicted something. */
static void unlock_within_bounds(struct cache *cache) {
    const struct overflow *overflow = &cache->overflow, *limit = &cache->overflow_limit;

    while (!list_is_empty(&cache->overflowed) &&
           (overflow->memory > limit->memory || overflow->scratch > limit->scratch ||
            overflow->descriptors > limit->descriptors))
        flush(cache, &cache->overflowed, false);
    pthread_mutex_unlock(&cache->lock);
    sweep(cache);
}

static void *write_behind(void *argument) {
    struct cache *cache = argument;

    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    pthread_mutex_lock(&cache->lock);
    while (!cache->stopping) {
        int64_t now = clock_now();

        if (cache->dirty_since && now >= writing_time(cache)) {
            if (!flush_next(cache, true)) {
                cache->dirty_since = 0;
                cache_folder_set_dirty(cache->folder, false);
            }
        } else if (cache->dirty_since) {
            wait_until(cache, MIN(writing_time(cache), now + SWEEP_INTERVAL));
        } else if (pins_have_unowned(&cache->pins)) {
            wait_until(cache, now + SWEEP_INTERVAL);
        } else {
            pthread_cond_wait(&cache->changed, &cache->lock);
        }

        pthread_mutex_unlock(&cache->lock);
        sweep(cache);
        pthread_mutex_lock(&cache->lock);
    }
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

/* Signals are for threads that are not kept waiting by every other. */
static bool start_writer(struct cache *cache, struct error *error) {
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&cache->writer, NULL, write_behind, cache);
    bool started = errno == 0 || error_system(error, "cannot start the cache's thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void init_memory(struct cache *cache, uint64_t memory_limit) {
    pthread_condattr_t monotonic;
    struct rlimit descriptors;

    pthread_mutex_init(&cache->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&cache->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    list_init(&cache->dirty);
    list_init(&cache->overflowed);
    list_init(&cache->writing);
    pins_init(&cache->pins);

    getrlimit(RLIMIT_NOFILE, &descriptors);
    memory_tier_init(&cache->tier, memory_limit, descriptors.rlim_cur / RESIDENT_DESCRIPTOR_SHARE);
    cache->overflow_limit =
        (struct overflow){MAX(memory_limit / OVERFLOW_MEMORY_SHARE, OVERFLOW_MEMORY_LEAST),
                          cache->disk_limit, descriptors.rlim_cur / OVERFLOW_DESCRIPTOR_SHARE};
}

static void destroy(struct cache *cache) {
    while (!list_is_empty(&cache->tier.by_use))
        forget(cache, CONTAINER_OF(cache->tier.by_use.next, struct item, entry.by_use)->key);
    map_release(&cache->items, NULL);
    pins_release(&cache->pins);
    notes_free(cache->notes);
    disk_tier_free(cache->disk_tier);
    pthread_cond_destroy(&cache->changed);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

struct cache *cache_new(const char *folder, uint64_t memory_limit, uint64_t disk_limit,
                        struct error *error) {
    if (!cache_folder_make(folder, error))
        return NULL;

    int joined = disk_limit ? cache_folder_join(folder, error) : -1;
    if (disk_limit && joined < 0)
        return NULL;

    struct cache *cache = NEW(struct cache);
    cache->folder = joined;
    cache->disk_limit = disk_limit;
    cache->notes = notes_new(folder, memory_limit, disk_limit);
    if (disk_limit) {
        cache->disk_tier = disk_tier_new(folder, disk_limit);
        disk_tier_trim(cache->disk_tier);
    }
    init_memory(cache, memory_limit);
    if (start_writer(cache, error))
        return cache;

    file_close(&cache->folder);
    destroy(cache);
    return NULL;
}

void cache_free(struct cache *cache) {
    if (!cache)
        return;

    /* The rest is written here, because on a loaded machine the writer hardly runs. */
    pthread_mutex_lock(&cache->lock);
    cache->stopping = true;
    pthread_cond_signal(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
    pthread_join(cache->writer, NULL);

    pthread_mutex_lock(&cache->lock);
    while (flush_next(cache, false))
        continue;
    pthread_mutex_unlock(&cache->lock);
    file_close(&cache->folder);
    destroy(cache);
}

static struct blob *use_item(struct cache *cache, struct item *item, struct use use) {
    struct blob *blob = blob_retain(item->entry.blob);

    item->entry.used = use.time;
    item->since = use.since;
    if (memory_entry_is_resident(&item->entry))
        memory_tier_refresh(&cache->tier, &item->entry);
    requeue(cache, item, item->lasting);
    return blob;
}

/* Offers memory what was read from the disk, unless it may have been dropped since. */
static void promote(struct cache *cache, struct digest key, struct blob *blob, uint64_t job,
                    uint64_t removals) {
    pthread_mutex_lock(&cache->lock);
    if (removals == cache->removals && !map_get(&cache->items, key)) {
        struct item *item = add(cache, key, blob, STORAGE_MEMORY_AND_DISK, job);

        item->written = true;
        requeue(cache, item, false);
    }
    unlock_within_bounds(cache);
}

struct blob *cache_get(struct cache *cache, struct digest key, enum storage_level level,
                       uint64_t job) {
    pthread_mutex_lock(&cache->lock);
    struct use use = use_by(cache, job);
    struct item *item = map_get(&cache->items, key);
    struct blob *blob = item ? use_item(cache, item, use) : NULL;
    bool look_further = !item && cache->disk_tier && !has_stale_write(cache, key);
    uint64_t removals = cache->removals;
    pthread_mutex_unlock(&cache->lock);

    if (!look_further || !disk_tier_has(cache->disk_tier, key))
        return blob;

    uint64_t allowance = level & STORAGE_MEMORY ? cache_headroom(cache) : 0;
    allowance -= MIN(allowance, MEMORY_TIER_OVERHEAD);
    blob = disk_tier_get(cache->disk_tier, key,
                         level & CACHE_SELF_CHECKING ? DISK_ENTRY_UNCHECKED : allowance, use.time);
    if (blob && level & STORAGE_MEMORY && !blob->is_unchecked)
        promote(cache, key, blob, job, removals);
    return blob;
}

void cache_put(struct cache *cache, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job) {
    cache_drop(cache, key);

    pthread_mutex_lock(&cache->lock);
    forget(cache, key);

    struct item *item = add(cache, key, blob, level, job);
    requeue(cache, item, item->lasting);
    unlock_within_bounds(cache);
}

bool cache_peek(struct cache *cache, struct digest key, struct buffer *meta) {
    pthread_mutex_lock(&cache->lock);
    const struct item *item = map_get(&cache->items, key);
    bool stale_write = has_stale_write(cache, key);
    if (item)
        buffer_append(meta, item->entry.blob->meta.data, item->entry.blob->meta.size);
    pthread_mutex_unlock(&cache->lock);

    return item ||
           (cache->disk_tier && !stale_write && disk_tier_peek(cache->disk_tier, key, meta));
}

void cache_drop(struct cache *cache, struct digest key) {
    pthread_mutex_lock(&cache->lock);
    forget(cache, key);
    pthread_mutex_unlock(&cache->lock);

    /* A reader may have brought it back from the disk meanwhile. */
    if (cache->disk_tier && disk_tier_remove(cache->disk_tier, key)) {
        pthread_mutex_lock(&cache->lock);
        cache->removals++;
        forget(cache, key);
        pthread_mutex_unlock(&cache->lock);
    }
    sweep(cache);
}

void cache_reserve(struct cache *cache, uint64_t bytes) {
    pthread_mutex_lock(&cache->lock);
    memory_tier_reserve(&cache->tier, MIN(bytes, cache->tier.byte_limit), evicted);
    unlock_within_bounds(cache);
}

void cache_drop_unused(struct cache *cache, struct digest key, int64_t age) {
    pthread_mutex_lock(&cache->lock);
    const struct item *item = map_get(&cache->items, key);
    bool is_used = item && item->entry.used >= tick(cache) - age;
    pthread_mutex_unlock(&cache->lock);

    if (!is_used) {
        cache_drop(cache, key);
        notes_forget(cache->notes, key);
    }
}

struct blob *cache_borrow(struct cache *cache, struct digest key) {
    pthread_mutex_lock(&cache->lock);
    const struct item *item = map_get(&cache->items, key);
    struct blob *blob = item ? blob_retain(item->entry.blob) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return blob;
}

uint64_t cache_headroom(struct cache *cache) {
    uint64_t limit = cache->tier.byte_limit - cache->tier.reserved,
             pinned = pins_total(&cache->pins);

    return limit - MIN(limit, pinned);
}

void cache_set_busy(struct cache *cache, bool busy) {
    pthread_mutex_lock(&cache->lock);
    if (cache->busy && !busy) {
        cache->idle_since = clock_now();
        pthread_cond_signal(&cache->changed);
    }
    cache->busy = busy;
    pthread_mutex_unlock(&cache->lock);
}

void cache_put_note(struct cache *cache, struct digest key, struct slice note, bool lasting) {
    if (!notes_put(cache->notes, key, note, lasting))
        return;

    pthread_mutex_lock(&cache->lock);
    cache->notes_dirty = true;
    mark_dirty(cache);
    pthread_mutex_unlock(&cache->lock);
}

bool cache_get_note(struct cache *cache, struct digest key, bool lasting, struct buffer *note) {
    return notes_get(cache->notes, key, lasting, note);
}

struct cache_counters cache_counters(struct cache *cache) {
    pthread_mutex_lock(&cache->lock);
    struct cache_counters counters = {.evictions = cache->evictions,
                                      .entries = cache->items.count,
                                      .memory_bytes = cache->tier.bytes,
                                      .memory_limit = cache->tier.byte_limit,
                                      .disk_limit = cache->disk_limit};
    pthread_mutex_unlock(&cache->lock);

    if (cache->disk_tier) {
        counters.evictions += disk_tier_evictions(cache->disk_tier);
        counters.disk_bytes = disk_tier_bytes(cache->disk_tier);
    }
    return counters;
}
