/*
 * One thread looks at private copies of the watchlists of the files that were read last. It holds
 * no version and takes none of the engine's locks, so that a stalled input keeps nothing else
 * waiting, not even the end of the mount.
 */
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "dataset/follower.h"
#include "dataset/view.h"
#include "source/watch/notifier.h"

enum {
    MOST_FILES = 128,
    MOST_NOTIFIED_PATHS = 1000, /* a file that depends on more is left to the notifier's timer */
    REST_PER_WORK = 50,
    SLOWDOWN = 4 /* a file is told of at most this often in the time since it was read */
};

#define SHORTEST_REST (50 * MILLISECOND)
#define LONGEST_GAP (5 * SECOND)
/* After that, a file is told of once more, and then forgotten until it is read again. */
#define LATELY (600 * SECOND)

/* What one version of a file depends on. Zeroed, it is nothing. */
struct reading {
    struct digest key;
    char *name;
    uint64_t number;
    struct watchlist *list;
    int64_t expires;   /* by clock_wall(), or 0 */
    int64_t next_look; /* by clock_now() */
};

/* The two halves of a slot pass from those who read to the thread. */
struct slot {
    /* Under the lock. */
    struct digest key;
    uint64_t evaluation, paths; /* of the last reading that was offered */
    int64_t read;
    bool was_told;
    struct reading offered;

    /* The thread's. */
    struct reading watched;
};

struct change_watch {
    change_teller *tell;
    void *context;
    int wake; /* an eventfd */

    pthread_mutex_t lock;
    pthread_cond_t told;
    bool is_stopped, is_telling;
    struct slot slots[MOST_FILES];
};

static void reading_release(struct reading *reading) {
    free(reading->name);
    watchlist_free(reading->list);
    *reading = (struct reading){0};
}

static void tell(struct change_watch *watch, struct slot *slot) {
    pthread_mutex_lock(&watch->lock);
    bool may_tell = watch->is_telling = !watch->is_stopped;
    slot->was_told = true;
    pthread_mutex_unlock(&watch->lock);

    if (may_tell)
        watch->tell(watch->context, slot->watched.name, slot->watched.number);

    pthread_mutex_lock(&watch->lock);
    watch->is_telling = false;
    pthread_cond_signal(&watch->told);
    pthread_mutex_unlock(&watch->lock);
}

static bool has_changed(struct reading *reading) {
    bool has_expired = reading->expires && clock_wall() > reading->expires;

    if (has_expired)
        reading->expires = 0;
    return (reading->list && !watchlist_catch_up(reading->list)) || has_expired;
}

/* Lowers `*patience` to the time after which it must look again, whatever the notifier says. */
static void look(struct change_watch *watch, struct slot *slot, struct notifier *notifier,
                 int64_t *patience) {
    struct reading *watched = &slot->watched;

    pthread_mutex_lock(&watch->lock);
    struct reading offered = slot->offered;
    int64_t unread_for = clock_now() - slot->read;
    slot->offered = (struct reading){0};
    pthread_mutex_unlock(&watch->lock);

    /* That one reader has seen a change does not mean that the others have. */
    bool changed = offered.list && digest_equal(offered.key, watched->key) && has_changed(watched);
    if (offered.list) {
        reading_release(watched);
        *watched = offered;
    }
    if (!watched->list)
        return;
    if (clock_now() < watched->next_look) {
        *patience = MIN(*patience, watched->next_look - clock_now());
        return;
    }

    if (watchlist_count(watched->list) <= MOST_NOTIFIED_PATHS)
        notifier_watch(notifier, watched->list);
    if (has_changed(watched) || changed) {
        tell(watch, slot);
        watched->next_look = clock_now() + MIN(unread_for / SLOWDOWN, LONGEST_GAP);
        *patience = 0; /* the paths may lead elsewhere now */
        if (unread_for > LATELY)
            reading_release(watched);
    }
    if (watched->expires)
        *patience = MIN(*patience, watched->expires - clock_wall() + MILLISECOND);
}

static int64_t processor_time(void) {
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

static bool is_stopped(struct change_watch *watch) {
    pthread_mutex_lock(&watch->lock);
    bool stopped = watch->is_stopped;
    pthread_mutex_unlock(&watch->lock);
    return stopped;
}

static void destroy(struct change_watch *watch) {
    for (struct slot *slot = watch->slots; slot < watch->slots + MOST_FILES; slot++) {
        reading_release(&slot->offered);
        reading_release(&slot->watched);
    }
    file_close(&watch->wake);
    pthread_cond_destroy(&watch->told);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

static void *run(void *argument) {
    struct change_watch *watch = argument;
    struct notifier *notifier = notifier_new();

    for (eventfd_t wakes; eventfd_read(watch->wake, &wakes), !is_stopped(watch);) {
        int64_t started = processor_time(), patience = INT64_MAX;

        notifier_clear(notifier);
        for (struct slot *slot = watch->slots; slot < watch->slots + MOST_FILES; slot++)
            look(watch, slot, notifier, &patience);

        int64_t rest = MAX((processor_time() - started) * REST_PER_WORK, SHORTEST_REST);
        struct timespec pause = clock_timespec(rest);
        nanosleep(&pause, NULL);
        notifier_wait(notifier, watch->wake, MAX(MAX(patience, 0) - rest, 0));
    }
    notifier_free(notifier);
    destroy(watch);
    return NULL;
}

struct change_watch *change_watch_new(change_teller *teller, void *context, struct error *error) {
    struct change_watch *watch = NEW(struct change_watch);
    pthread_t thread;

    watch->tell = teller;
    watch->context = context;
    watch->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->told, NULL);

    if (watch->wake < 0 || (errno = pthread_create(&thread, NULL, run, watch))) {
        error_format_system(error, "cannot start a thread");
        destroy(watch);
        return NULL;
    }
    pthread_detach(thread);
    return watch;
}

/* The thread frees it, unless the process ends first. */
void change_watch_free(struct change_watch *watch) {
    pthread_mutex_lock(&watch->lock);
    watch->is_stopped = true;
    eventfd_write(watch->wake, 1);
    while (watch->is_telling)
        pthread_cond_wait(&watch->told, &watch->lock);
    pthread_mutex_unlock(&watch->lock);
}

/* The key's slot, or else the one that was read longest ago. Under the lock. */
static struct slot *find_slot(struct change_watch *watch, struct digest key) {
    struct slot *oldest = watch->slots;

    for (struct slot *slot = watch->slots; slot < watch->slots + MOST_FILES; slot++) {
        if (digest_equal(slot->key, key))
            return slot;
        if (slot->read < oldest->read)
            oldest = slot;
    }
    oldest->key = key;
    oldest->evaluation = oldest->paths = 0;
    return oldest;
}

static struct watchlist *copy_lists(const struct evaluation *evaluation) {
    struct watchlist *copy = watchlist_new();
    struct buffer encoded = {0};

    watchlist_encode(evaluation->watch, &encoded);
    watchlist_encode(evaluation->readings, &encoded);
    watchlist_apply(copy, buffer_slice(&encoded));
    buffer_release(&encoded);
    return copy;
}

/* Copies a version's lists only if they are news, or are to be told of `again`. */
static void offer(struct change_watch *watch, struct reading reading, struct version *version,
                  bool again) {
    const struct evaluation *evaluation = version->evaluation;
    uint64_t paths = watchlist_count(evaluation->watch) + watchlist_count(evaluation->readings);

    reading.expires = version_expiry(version);
    pthread_mutex_lock(&watch->lock);
    struct slot *slot = find_slot(watch, reading.key);
    slot->read = clock_now();
    if (evaluation->id > slot->evaluation || (again && slot->was_told) ||
        (evaluation->id == slot->evaluation && paths > slot->paths)) {
        reading.name = string_copy(reading.name);
        reading.list = copy_lists(evaluation);
        reading_release(&slot->offered);
        slot->offered = reading;
        slot->evaluation = evaluation->id;
        slot->paths = paths;
        slot->was_told = false;
        eventfd_write(watch->wake, 1);
    }
    pthread_mutex_unlock(&watch->lock);
}

void change_watch_add_view(struct change_watch *watch, const char *name, uint64_t number,
                           struct view *view) {
    offer(watch, (struct reading){map_key_text(name), (char *)name, number, NULL, 0, 0},
          view_target(view)->version, false);
}

void change_watch_add_follower(struct change_watch *watch, const char *name, uint64_t number,
                               struct follower *follower) {
    struct version *version = follower_hold_version(follower);

    offer(watch, (struct reading){map_key_address(follower), (char *)name, number, NULL, 0, 0},
          version, true);
    version_leave(version);
}
