/* A watchlist is a set of stamps, each saying how one path was first seen. */
#include "source/watch/watchlist.h"

#include <pthread.h>

#include "base/assertion.h"
#include "base/map.h"
#include "base/vector.h"
#include "base/wire.h"
#include "source/watch/mapped_writes.h"

struct stamp {
    enum stamp_kind kind;
    char *path;
    struct sighting seen; /* under the list's lock, as is the next */
    bool withdrawn;       /* it no longer counts, and is not in the index */
};

struct stamps {
    VECTOR(struct stamp *) all;
};

struct watchlist {
    pthread_mutex_t lock;    /* guards the rest, and is never held across a system call */
    struct stamps stamps;    /* only grows */
    struct stamps untracked; /* some of the same */
    struct map index;
    int64_t newest;
    int64_t settled_at;   /* by the file clock */
    int64_t settled_wait; /* by our own, for files dated by a clock that is ahead */
};

/* In place of a state. The first is of a path that was seen in two, and matches nothing. */
static const struct digest unsteady = {1, 0};
static const struct digest withdrawal = {2, 0};

/* Whether a result that saw two states of it would be a mixture. Statuses move all the time. */
static bool is_exact(enum stamp_kind kind) {
    return kind == STAMP_STATUS || kind == STAMP_CONTENT;
}

static struct stamp *stamp_new(enum stamp_kind kind, struct slice path, struct sighting seen) {
    struct stamp *stamp = NEW(struct stamp);

    *stamp = (struct stamp){kind, slice_copy(path), seen, false};
    return stamp;
}

static void stamp_free(struct stamp *stamp) {
    if (stamp)
        free(stamp->path);
    free(stamp);
}

static void stamp_encode(const struct stamp *stamp, struct buffer *out) {
    wire_put_number(out, stamp->kind);
    wire_put_text(out, stamp->path);
    wire_put_digest(out, stamp->seen.state);
    wire_put_digest(out, stamp->seen.proof);
    wire_put_number(out, (uint64_t)stamp->seen.changed);
}

static void stamps_release(struct stamps *stamps) {
    vector_each (stamp, &stamps->all)
        stamp_free(*stamp);
    vector_release(&stamps->all);
}

static struct digest key_of(enum stamp_kind kind, const char *path) {
    return digest_join_number(map_key_text(path), kind);
}

struct watchlist *watchlist_new(void) {
    struct watchlist *list = NEW(struct watchlist);

    pthread_mutex_init(&list->lock, NULL);
    return list;
}

void watchlist_free(struct watchlist *list) {
    if (!list)
        return;
    stamps_release(&list->stamps);
    vector_release(&list->untracked.all);
    map_release(&list->index, NULL);
    pthread_mutex_destroy(&list->lock);
    free(list);
}

/* Takes the stamp, under the lock. Of two for one path the first stays, or else neither holds. */
static void adopt(struct watchlist *list, struct stamp *stamp, bool first_stays) {
    struct digest key = key_of(stamp->kind, stamp->path);
    struct stamp *ours = map_get(&list->index, key);

    list->newest = MAX(list->newest, stamp->seen.changed);
    if (!ours) {
        map_put(&list->index, key, stamp);
        vector_push(&list->stamps.all, stamp);
        if (stamp_is_untracked(stamp->kind))
            vector_push(&list->untracked.all, stamp);
        return;
    }
    ASSERT(!ours->withdrawn);
    if (stamp_is_untracked(stamp->kind))
        ours->seen = sighting_at(MIN(sighting_time(ours->seen), sighting_time(stamp->seen)));
    else if (!first_stays && !digest_equal(ours->seen.state, stamp->seen.state))
        ours->seen = (struct sighting){.state = unsteady};
    stamp_free(stamp);
}

static void add(struct watchlist *list, enum stamp_kind kind, const char *path,
                struct sighting seen) {
    struct stamp *stamp = stamp_new(kind, slice_of(path), seen);

    pthread_mutex_lock(&list->lock);
    adopt(list, stamp, true);
    pthread_mutex_unlock(&list->lock);
}

static bool lists(struct watchlist *list, enum stamp_kind kind, const char *path) {
    pthread_mutex_lock(&list->lock);
    bool listed = map_get(&list->index, key_of(kind, path));
    pthread_mutex_unlock(&list->lock);
    return listed;
}

void watchlist_add_status(struct watchlist *list, const char *path, const struct stat *status) {
    if (status)
        mapped_writes_watch(path, status);
    add(list, STAMP_STATUS, path, sighting_of_status(status));
    if (!status || sighting_settling_time(status) <= sighting_clock())
        return;

    pthread_mutex_lock(&list->lock);
    list->settled_at = MAX(list->settled_at, sighting_settling_time(status));
    list->settled_wait =
        MAX(list->settled_wait, clock_now() + sighting_granule(status) + KERNEL_TICK);
    pthread_mutex_unlock(&list->lock);
}

void watchlist_settle(struct watchlist *list) {
    const struct timespec moment = clock_timespec(MILLISECOND);

    pthread_mutex_lock(&list->lock);
    int64_t settled_at = list->settled_at, settled_wait = list->settled_wait;
    pthread_mutex_unlock(&list->lock);

    while (sighting_clock() < settled_at && clock_now() < settled_wait)
        nanosleep(&moment, NULL);
}

void watchlist_add_content(struct watchlist *list, const char *path) {
    if (!lists(list, STAMP_CONTENT, path))
        add(list, STAMP_CONTENT, path, sighting_take(STAMP_CONTENT, path, (struct sighting){0}));
}

void watchlist_add_bytes(struct watchlist *list, const char *path, struct slice content) {
    add(list, STAMP_CONTENT, path, sighting_of_bytes(path, content));
}

void watchlist_add_reading(struct watchlist *list, enum stamp_kind kind, const char *path,
                           struct buffer *news) {
    pthread_mutex_lock(&list->lock);
    struct stamp *stamp = map_get(&list->index, key_of(kind, path));
    struct sighting before = stamp ? stamp->seen : (struct sighting){0};
    pthread_mutex_unlock(&list->lock);
    if (digest_equal(before.state, unsteady))
        return;

    struct sighting now = sighting_take(kind, path, before);

    pthread_mutex_lock(&list->lock);
    if (!stamp) {
        stamp = stamp_new(kind, slice_of(path), now);
        stamp_encode(stamp, news);
        adopt(list, stamp, true);
    } else if (digest_equal(now.state, stamp->seen.state)) {
        stamp->seen = now;
    } else {
        stamp->seen = (struct sighting){.state = unsteady};
        stamp_encode(stamp, news);
    }
    pthread_mutex_unlock(&list->lock);
}

/* Under the lock. */
static void withdraw(struct watchlist *list, enum stamp_kind kind, const char *path) {
    struct stamp *stamp = map_remove(&list->index, key_of(kind, path));

    if (stamp)
        stamp->withdrawn = true;
}

void watchlist_withdraw(struct watchlist *list, enum stamp_kind kind, const char *path,
                        struct buffer *news) {
    pthread_mutex_lock(&list->lock);
    const struct stamp *stamp = map_get(&list->index, key_of(kind, path));

    if (stamp && !sighting_is_absent(stamp->seen)) {
        stamp_encode(&(struct stamp){kind, stamp->path, {.state = withdrawal}, true}, news);
        withdraw(list, kind, path);
    }
    pthread_mutex_unlock(&list->lock);
}

static bool check(struct watchlist *list, bool catches_up) {
    bool current = true;

    pthread_mutex_lock(&list->lock);
    for (size_t i = 0; (current || catches_up) && i < list->stamps.all.count; i++) {
        struct stamp *stamp = list->stamps.all.items[i];
        struct sighting before = stamp->seen;

        if (stamp->withdrawn)
            continue;
        pthread_mutex_unlock(&list->lock);
        struct sighting now = sighting_take(stamp->kind, stamp->path, before);
        pthread_mutex_lock(&list->lock);

        list->newest = MAX(list->newest, now.changed);
        current &= digest_equal(now.state, before.state);
        if (catches_up || (current && digest_equal(now.state, stamp->seen.state)))
            stamp->seen = now;
    }
    pthread_mutex_unlock(&list->lock);
    return current;
}

bool watchlist_current(struct watchlist *list) {
    return check(list, false);
}

bool watchlist_catch_up(struct watchlist *list) {
    return check(list, true);
}

size_t watchlist_count(struct watchlist *list) {
    pthread_mutex_lock(&list->lock);
    size_t count = list->stamps.all.count;
    pthread_mutex_unlock(&list->lock);
    return count;
}

struct timespec watchlist_newest(struct watchlist *list) {
    pthread_mutex_lock(&list->lock);
    int64_t newest = list->newest;
    pthread_mutex_unlock(&list->lock);
    return clock_timespec(newest);
}

int64_t watchlist_newest_in(struct watchlist *list, const char *folder) {
    size_t length = strlen(folder);
    int64_t newest = 0;

    pthread_mutex_lock(&list->lock);
    vector_each (each, &list->stamps.all) {
        const struct stamp *stamp = *each;

        if (stamp->kind == STAMP_CONTENT && !strncmp(stamp->path, folder, length) &&
            stamp->path[length] == '/')
            newest = MAX(newest, stamp->seen.changed);
    }
    pthread_mutex_unlock(&list->lock);
    return newest;
}

static void list_kinds(struct watchlist *list, unsigned kinds, struct paths *paths) {
    pthread_mutex_lock(&list->lock);
    vector_each (stamp, &list->stamps.all)
        if (!(*stamp)->withdrawn && kinds & 1U << (*stamp)->kind)
            vector_push(&paths->all, string_copy((*stamp)->path));
    pthread_mutex_unlock(&list->lock);
}

void watchlist_list_paths(struct watchlist *list, struct paths *paths) {
    list_kinds(list, (1U << STAMP_VARIABLE) - 1, paths);
}

void watchlist_list_contents(struct watchlist *list, struct paths *paths) {
    list_kinds(list, 1U << STAMP_CONTENT, paths);
}

void watchlist_add_untracked(struct watchlist *list, const struct untracked *entry) {
    ASSERT(stamp_is_untracked(entry->kind));
    add(list, entry->kind, entry->text, sighting_at(entry->time));
}

static void list_untracked(struct watchlist *list, bool takes, struct untracked_list *entries) {
    pthread_mutex_lock(&list->lock);
    vector_each (each, &list->untracked.all) {
        const struct stamp *stamp = *each;

        if (stamp->withdrawn)
            continue;
        vector_push(&entries->all, (struct untracked){stamp->kind, string_copy(stamp->path),
                                                      sighting_time(stamp->seen)});
        if (takes)
            withdraw(list, stamp->kind, stamp->path);
    }
    pthread_mutex_unlock(&list->lock);
}

void watchlist_list_untracked(struct watchlist *list, struct untracked_list *entries) {
    list_untracked(list, false, entries);
}

void watchlist_take_untracked(struct watchlist *list, struct untracked_list *entries) {
    list_untracked(list, true, entries);
}

void untracked_list_release(struct untracked_list *entries) {
    vector_each (entry, &entries->all)
        free((char *)entry->text);
    vector_release(&entries->all);
}

void watchlist_encode(struct watchlist *list, struct buffer *out) {
    pthread_mutex_lock(&list->lock);
    vector_each (stamp, &list->stamps.all)
        if (!(*stamp)->withdrawn)
            stamp_encode(*stamp, out);
    pthread_mutex_unlock(&list->lock);
}

/* A stamp whose path lies in an encoded list. */
struct encoded_stamp {
    enum stamp_kind kind;
    struct slice path;
    struct sighting seen;
};

static struct encoded_stamp stamp_decode(struct wire *in) {
    struct encoded_stamp stamp;

    stamp.kind = (enum stamp_kind)wire_below(in, STAMP_KINDS);
    stamp.path = wire_bytes(in);
    stamp.seen.state = wire_digest(in);
    stamp.seen.proof = wire_digest(in);
    stamp.seen.changed = (int64_t)wire_below(in, INT64_MAX);
    in->failed |= !stamp.path.size || memchr(stamp.path.data, '\0', stamp.path.size);
    return stamp;
}

static bool decode(struct slice encoded, struct stamps *stamps) {
    struct wire in = wire_over(encoded);

    while (wire_has_more(&in)) {
        struct encoded_stamp stamp = stamp_decode(&in);

        vector_push(&stamps->all, stamp_new(stamp.kind, stamp.path, stamp.seen));
    }
    return !in.failed;
}

void watchlist_decode_untracked(struct slice encoded, struct untracked_list *entries) {
    for (struct wire in = wire_over(encoded); wire_has_more(&in);) {
        struct encoded_stamp stamp = stamp_decode(&in);

        if (stamp_is_untracked(stamp.kind))
            vector_push(&entries->all, (struct untracked){stamp.kind, slice_copy(stamp.path),
                                                          sighting_time(stamp.seen)});
    }
}

/* Looks at those of the stamps that are new to the list. */
static bool verify_new(struct watchlist *list, struct stamps *stamps, bool tolerant) {
    vector_each (each, &stamps->all) {
        struct stamp *stamp = *each;

        if ((tolerant && !is_exact(stamp->kind)) || lists(list, stamp->kind, stamp->path))
            continue;

        struct sighting now = sighting_take(stamp->kind, stamp->path, stamp->seen);
        if (!digest_equal(now.state, stamp->seen.state))
            return false;
        stamp->seen = now;
    }
    return true;
}

static bool agrees(const struct watchlist *list, struct stamps *stamps, bool tolerant) {
    vector_each (each, &stamps->all) {
        const struct stamp *stamp = *each;
        const struct stamp *ours = map_get(&list->index, key_of(stamp->kind, stamp->path));

        if (!ours || stamp_is_untracked(stamp->kind) || (tolerant && !is_exact(stamp->kind)))
            continue;
        if (!digest_equal(ours->seen.state, stamp->seen.state) ||
            (!tolerant && digest_equal(ours->seen.state, unsteady)))
            return false;
    }
    return true;
}

static bool merge(struct watchlist *list, struct slice encoded, bool verify, bool tolerant) {
    struct stamps stamps = {0};
    bool merged = decode(encoded, &stamps) && (!verify || verify_new(list, &stamps, tolerant));

    pthread_mutex_lock(&list->lock);
    merged = merged && agrees(list, &stamps, tolerant);
    for (size_t i = 0; merged && i < stamps.all.count; i++) {
        adopt(list, stamps.all.items[i], is_exact(stamps.all.items[i]->kind));
        stamps.all.items[i] = NULL;
    }
    pthread_mutex_unlock(&list->lock);
    stamps_release(&stamps);
    return merged;
}

bool watchlist_merge(struct watchlist *list, struct slice encoded, bool verify) {
    return merge(list, encoded, verify, !verify);
}

bool watchlist_join(struct watchlist *list, struct slice encoded) {
    return merge(list, encoded, true, true);
}

void watchlist_apply(struct watchlist *list, struct slice news) {
    struct stamps stamps = {0};
    bool whole = decode(news, &stamps);

    pthread_mutex_lock(&list->lock);
    for (size_t i = 0; whole && i < stamps.all.count; i++) {
        struct stamp *stamp = stamps.all.items[i];

        if (digest_equal(stamp->seen.state, withdrawal)) {
            withdraw(list, stamp->kind, stamp->path);
        } else {
            adopt(list, stamp, false);
            stamps.all.items[i] = NULL;
        }
    }
    pthread_mutex_unlock(&list->lock);
    stamps_release(&stamps);
}
