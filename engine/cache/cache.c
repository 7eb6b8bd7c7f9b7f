/*
 * Joins the two tiers. An item is an entry whose blob is at hand, for either of two reasons:
 *
 *     resident   it is in the memory tier
 *     owed       the disk has yet to get it, or to hear of its last use
 *
 * A thread at idle priority pays what is owed while the engine rests. An item that is owed and not
 * resident is debt, held outside the limits: that thread pays it at once, and past a bound so does
 * whoever adds to it.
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

#define REST (100 * MILLISECOND) /* the engine's, before writing starts */
#define PATIENCE (30 * SECOND)   /* with an engine that never rests */
#define SWEEP_INTERVAL (500 * MILLISECOND)

enum {
    JOBS_REMEMBERED = 1024,
    RESIDENT_DESCRIPTOR_SHARE = 4, /* of RLIMIT_NOFILE */
    DEBT_DESCRIPTOR_SHARE = 32,
    DEBT_MEMORY_SHARE = 8, /* of the memory tier's limit */
    DEBT_MEMORY_LEAST = 8 << 20
};

struct item {
    struct tenant tenant;
    struct digest key;
    int64_t since;     /* when the job that last used it began */
    struct list queue; /* in `owed`, `debts` or `writing`, or in none */
    bool lasting;      /* it belongs on the disk */
    bool written;      /* it has been there, so may need only its time set */
    bool writing;      /* whoever is writing it will settle it */
    bool in_debt;
    bool dropped; /* out of the index */
};

struct debt {
    uint64_t memory, scratch, descriptors;
};

struct cache {
    struct disk_tier *disk_tier; /* NULL without a disk tier */
    uint64_t disk_limit;
    int folder;
    struct notes *notes;
    struct pins pins;
    struct debt debt_limit;
    pthread_t writer;

    pthread_mutex_t lock; /* guards the rest, and the items */
    pthread_cond_t changed;
    struct map items;
    struct memory_tier tier;
    struct list owed, debts, writing; /* oldest first */
    struct debt debt;
    bool notes_owed, busy, stopping;
    int64_t owing_since, resting_since; /* the first is 0 while nothing is owed */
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

static void start_owing(struct cache *cache) {
    if (cache->owing_since)
        return;
    cache->owing_since = clock_now();
    cache_folder_owe(cache->folder, true);
    pthread_cond_signal(&cache->changed);
}

static void set_in_debt(struct cache *cache, struct item *item, bool in_debt) {
    const struct blob_region *regions = item->tenant.blob->regions;
    uint64_t sign = (uint64_t)(in_debt - item->in_debt);

    cache->debt.memory += sign * tenant_cost(&item->tenant);
    cache->debt.scratch += sign * regions[BLOB_DISK].size;
    for (int place = 0; place < BLOB_PLACES; place++)
        cache->debt.descriptors += sign * (regions[place].fd >= 0);
    item->in_debt = in_debt;
}

/* Puts an item where it now belongs, which frees one that is neither resident nor owed. */
static void settle(struct cache *cache, struct item *item, bool owed) {
    bool resident = tenant_is_resident(&item->tenant);

    set_in_debt(cache, item, !resident && (owed || item->writing));
    if (!resident)
        pthread_cond_signal(&cache->changed);
    if (item->writing)
        return;

    list_remove(&item->queue);
    if (owed) {
        list_append(resident ? &cache->owed : &cache->debts, &item->queue);
        start_owing(cache);
    } else if (!resident) {
        if (!item->dropped)
            map_remove(&cache->items, item->key);
        pins_let_go(&cache->pins, item->tenant.blob);
        free(item);
    }
}

static void evicted(struct memory_tier *tier, struct tenant *tenant) {
    struct cache *cache = CONTAINER_OF(tier, struct cache, tier);
    struct item *item = CONTAINER_OF(tenant, struct item, tenant);

    cache->evictions++;
    settle(cache, item, !list_is_empty(&item->queue));
}

static void forget(struct cache *cache, struct digest key) {
    struct item *item = map_remove(&cache->items, key);
    if (!item)
        return;

    if (tenant_is_resident(&item->tenant))
        memory_tier_remove(&cache->tier, &item->tenant);
    item->dropped = true;
    settle(cache, item, false);
}

/* The caller settles the item. */
static struct item *add(struct cache *cache, struct digest key, struct blob *blob,
                        enum storage_level level, uint64_t job) {
    struct item *item = NEW(struct item);
    struct use use = use_by(cache, job);

    pins_hold(&cache->pins, blob);
    tenant_init(&item->tenant, blob);
    list_init(&item->queue);
    item->key = key;
    item->tenant.used = use.time;
    item->since = use.since;
    item->lasting = level & STORAGE_DISK && disk_entry_file_size(blob) <= cache->disk_limit;
    if (level & STORAGE_MEMORY)
        memory_tier_admit(&cache->tier, &item->tenant, use.since, evicted);
    map_put(&cache->items, key, item);
    return item;
}

/* Whether the disk may hold, for a moment, an entry that was dropped while it was being written. */
static bool is_haunted(const struct cache *cache, struct digest key) {
    list_each (link, &cache->writing) {
        const struct item *item = CONTAINER_OF(link, struct item, queue);

        if (item->dropped && digest_equal(item->key, key))
            return true;
    }
    return false;
}

/* When the writer may next work; it is not later than now if it may now. */
static int64_t writing_time(const struct cache *cache) {
    int64_t overdue = cache->owing_since + PATIENCE;

    if (cache->debt.memory)
        return 0;
    return cache->busy ? overdue : MIN(overdue, cache->resting_since + REST);
}

static void wait_until(struct cache *cache, int64_t time) {
    struct timespec deadline = clock_timespec(time);

    pthread_cond_timedwait(&cache->changed, &cache->lock, &deadline);
}

struct payment {
    struct pace pace;
    struct cache *cache;
    struct item *item;
    bool interrupted;
};

/* Lets the writer give way to the engine in the middle of a large entry. */
static bool proceed(struct pace *pace) {
    struct payment *payment = CONTAINER_OF(pace, struct payment, pace);
    struct cache *cache = payment->cache;

    pthread_mutex_lock(&cache->lock);
    while (!cache->stopping && !payment->item->dropped && clock_now() < writing_time(cache))
        wait_until(cache, writing_time(cache));
    payment->interrupted = cache->stopping || payment->item->dropped;
    pthread_mutex_unlock(&cache->lock);
    return !payment->interrupted;
}

/* Pays for the first item of a queue. The lock is released meanwhile. */
static void pay(struct cache *cache, struct list *queue, bool behind) {
    struct item *item = CONTAINER_OF(queue->next, struct item, queue);
    struct payment payment = {{proceed}, cache, item, false};
    struct use use = {item->tenant.used, item->since};
    bool written = item->written;

    list_remove(&item->queue);
    list_append(&cache->writing, &item->queue);
    item->writing = true;

    pthread_mutex_unlock(&cache->lock);
    written = (written && disk_tier_touch(cache->disk_tier, item->key, use.time)) ||
              disk_tier_put(cache->disk_tier, item->key, item->tenant.blob, use,
                            behind ? &payment.pace : NULL);
    pthread_mutex_lock(&cache->lock);

    if (written && item->dropped) {
        pthread_mutex_unlock(&cache->lock);
        disk_tier_remove(cache->disk_tier, item->key);
        pthread_mutex_lock(&cache->lock);
    }
    item->written = written;
    item->writing = false;
    if (payment.interrupted && !item->dropped) {
        list_remove(&item->queue);
        list_prepend(queue, &item->queue);
    } else {
        settle(cache, item, !item->dropped && item->tenant.used != use.time);
    }
}

/* Pays one thing that is owed, and returns false if there was none. */
static bool pay_next(struct cache *cache, bool behind) {
    if (!list_is_empty(&cache->debts)) {
        pay(cache, &cache->debts, behind);
    } else if (!list_is_empty(&cache->owed)) {
        pay(cache, &cache->owed, behind);
    } else if (cache->notes_owed) {
        cache->notes_owed = false;
        pthread_mutex_unlock(&cache->lock);
        notes_flush(cache->notes);
        pthread_mutex_lock(&cache->lock);
    } else {
        return false;
    }
    return true;
}

static void sweep(struct cache *cache) {
    if (pins_have_strays(&cache->pins))
        pins_sweep(&cache->pins);
}

/* Ends a call that may have evicted something. */
static void unlock_within_bounds(struct cache *cache) {
    const struct debt *debt = &cache->debt, *limit = &cache->debt_limit;

    while (!list_is_empty(&cache->debts) &&
           (debt->memory > limit->memory || debt->scratch > limit->scratch ||
            debt->descriptors > limit->descriptors))
        pay(cache, &cache->debts, false);
    pthread_mutex_unlock(&cache->lock);
    sweep(cache);
}

static void *write_behind(void *argument) {
    struct cache *cache = argument;

    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    pthread_mutex_lock(&cache->lock);
    while (!cache->stopping) {
        int64_t now = clock_now();

        if (cache->owing_since && now >= writing_time(cache)) {
            if (!pay_next(cache, true)) {
                cache->owing_since = 0;
                cache_folder_owe(cache->folder, false);
            }
        } else if (cache->owing_since) {
            wait_until(cache, MIN(writing_time(cache), now + SWEEP_INTERVAL));
        } else if (pins_have_strays(&cache->pins)) {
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
    list_init(&cache->owed);
    list_init(&cache->debts);
    list_init(&cache->writing);
    pins_init(&cache->pins);

    getrlimit(RLIMIT_NOFILE, &descriptors);
    memory_tier_init(&cache->tier, memory_limit, descriptors.rlim_cur / RESIDENT_DESCRIPTOR_SHARE);
    cache->debt_limit =
        (struct debt){MAX(memory_limit / DEBT_MEMORY_SHARE, DEBT_MEMORY_LEAST), cache->disk_limit,
                      descriptors.rlim_cur / DEBT_DESCRIPTOR_SHARE};
}

static void destroy(struct cache *cache) {
    while (!list_is_empty(&cache->tier.by_use))
        forget(cache, CONTAINER_OF(cache->tier.by_use.next, struct item, tenant.by_use)->key);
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
    while (pay_next(cache, false))
        continue;
    pthread_mutex_unlock(&cache->lock);
    file_close(&cache->folder);
    destroy(cache);
}

static struct blob *use_item(struct cache *cache, struct item *item, struct use use) {
    struct blob *blob = blob_retain(item->tenant.blob);

    item->tenant.used = use.time;
    item->since = use.since;
    if (tenant_is_resident(&item->tenant))
        memory_tier_refresh(&cache->tier, &item->tenant);
    settle(cache, item, item->lasting);
    return blob;
}

/* Offers memory what was read from the disk, unless it may have been dropped since. */
static void promote(struct cache *cache, struct digest key, struct blob *blob, uint64_t job,
                    uint64_t removals) {
    pthread_mutex_lock(&cache->lock);
    if (removals == cache->removals && !map_get(&cache->items, key)) {
        struct item *item = add(cache, key, blob, STORAGE_MEMORY_AND_DISK, job);

        item->written = true;
        settle(cache, item, false);
    }
    unlock_within_bounds(cache);
}

struct blob *cache_get(struct cache *cache, struct digest key, enum storage_level level,
                       uint64_t job) {
    pthread_mutex_lock(&cache->lock);
    struct use use = use_by(cache, job);
    struct item *item = map_get(&cache->items, key);
    struct blob *blob = item ? use_item(cache, item, use) : NULL;
    bool look_further = !item && cache->disk_tier && !is_haunted(cache, key);
    uint64_t removals = cache->removals;
    pthread_mutex_unlock(&cache->lock);

    if (!look_further || !disk_tier_has(cache->disk_tier, key))
        return blob;

    uint64_t allowance = level & STORAGE_MEMORY ? cache_headroom(cache) : 0;
    blob = disk_tier_get(cache->disk_tier, key, allowance - MIN(allowance, MEMORY_TIER_OVERHEAD),
                         use.time);
    if (blob && level & STORAGE_MEMORY)
        promote(cache, key, blob, job, removals);
    return blob;
}

void cache_put(struct cache *cache, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job) {
    cache_drop(cache, key);

    pthread_mutex_lock(&cache->lock);
    forget(cache, key);

    struct item *item = add(cache, key, blob, level, job);
    settle(cache, item, item->lasting);
    unlock_within_bounds(cache);
}

bool cache_has(struct cache *cache, struct digest key) {
    pthread_mutex_lock(&cache->lock);
    bool at_hand = map_get(&cache->items, key), haunted = is_haunted(cache, key);
    pthread_mutex_unlock(&cache->lock);

    return at_hand || (cache->disk_tier && !haunted && disk_tier_has(cache->disk_tier, key));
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

uint64_t cache_headroom(struct cache *cache) {
    uint64_t limit = cache->tier.byte_limit, pinned = pins_sweep(&cache->pins);

    return limit - MIN(limit, pinned);
}

void cache_set_busy(struct cache *cache, bool busy) {
    pthread_mutex_lock(&cache->lock);
    if (cache->busy && !busy) {
        cache->resting_since = clock_now();
        pthread_cond_signal(&cache->changed);
    }
    cache->busy = busy;
    pthread_mutex_unlock(&cache->lock);
}

void cache_put_note(struct cache *cache, struct digest key, struct slice note, bool lasting) {
    if (!notes_put(cache->notes, key, note, lasting))
        return;

    pthread_mutex_lock(&cache->lock);
    cache->notes_owed = true;
    start_owing(cache);
    pthread_mutex_unlock(&cache->lock);
}

bool cache_get_note(struct cache *cache, struct digest key, bool lasting, struct buffer *note) {
    return notes_get(cache->notes, key, lasting, note);
}

struct cache_counters cache_counters(struct cache *cache) {
    pthread_mutex_lock(&cache->lock);
    struct cache_counters counters = {.evictions = cache->evictions,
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
