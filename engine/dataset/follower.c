/*
 * A follower is an endless file, made of a whole result and then of increments:
 *
 *     | result | new records | new records | \f\n result | new records | ...
 *
 * It looks for the next increment only when its reader has had the last, so one that is not read
 * holds no more than a view does.
 */
#include "dataset/follower.h"

#include "base/assertion.h"
#include "base/clock.h"
#include "dataset/feed.h"
#include "dataset/target.h"
#include "dataset/view.h"

#define RESULT_SEPARATOR "\f\n"

/* tail shows what it has read only once it finds no more. */
#define TAIL_PAUSE (50 * MILLISECOND)

/* An increment, at its place in the file. */
struct stretch {
    struct increment increment;
    struct slice separator;
    uint64_t start, end; /* the end is SIZE_UNKNOWN until it is found */
};

struct follower {
    struct engine *engine;
    bool is_plain; /* text, to which more can be added */

    /* The monitor's. */
    struct digest name; /* under which it is shared, or zero */
    size_t references;
    bool busy; /* admits one call at a time to the rest */

    struct feed feed;
    struct stretch first; /* kept while tail looks back for its last lines */
    struct stretch latest;
    bool is_settled;       /* the history covers the latest stretch */
    int retractions;       /* since a stretch was last computed */
    bool is_behind;        /* an advance was interrupted, so the version may not have been given */
    uint64_t reached;      /* by the last read */
    struct error *failure; /* which is for good */
};

static struct monitor *monitor_of(const struct follower *follower) {
    return engine_monitor(follower->engine);
}

static void close_stretch(struct stretch *stretch) {
    if (stretch->increment.view)
        view_close(stretch->increment.view);
    stretch->increment.view = NULL;
}

struct version *follower_hold_version(struct follower *follower) {
    monitor_lock(monitor_of(follower));
    struct version *version = follower->feed.version;
    version->references++;
    monitor_unlock(monitor_of(follower));
    return version;
}

static bool is_plain(const struct resolved_target *resolved, struct content content) {
    struct file_format file = file_format_of(resolved, content);

    return (content.kind != CONTENT_DATA && content.kind != CONTENT_PART) ||
           (!file_format_is_table(file) && !file.compression);
}

static bool check_plain(const struct follower *follower, struct error *error) {
    return follower->is_plain ||
           error_set(error, EIO, "%s cannot be followed, since it is a table or compressed",
                     follower->feed.version->target.name);
}

static struct digest name_of(struct target target, struct content content, pid_t sharer) {
    const uint64_t numbers[] = {(uint64_t)sharer, content.kind, content.number};

    return digest_join(digest_join_text(target_key(target), content.ending),
                       digest_of((struct slice){(const char *)numbers, sizeof numbers}));
}

struct follower *follower_find(struct engine *engine, struct target target, struct content content,
                               pid_t sharer) {
    monitor_lock(engine_monitor(engine));
    struct follower *follower = map_get(&engine->followers, name_of(target, content, sharer));
    if (follower)
        follower->references++;
    monitor_unlock(engine_monitor(engine));
    return follower;
}

/* Under the monitor. */
static void stop_sharing(struct follower *follower) {
    if (map_get(&follower->engine->followers, follower->name) == follower)
        map_remove(&follower->engine->followers, follower->name);
}

void follower_close(struct follower *follower) {
    monitor_lock(monitor_of(follower));
    bool is_last = !--follower->references;
    if (is_last)
        stop_sharing(follower);
    monitor_unlock(monitor_of(follower));
    if (!is_last)
        return;

    close_stretch(&follower->first);
    close_stretch(&follower->latest);
    feed_release(&follower->feed);
    free(follower->failure);
    free(follower);
}

static bool enter(struct follower *follower, const struct waiter *waiter, struct error *error) {
    monitor_lock(monitor_of(follower));
    while (follower->busy && monitor_wait(monitor_of(follower), waiter, error))
        continue;
    bool entered = !follower->busy && !follower->failure;
    if (entered)
        follower->busy = true;
    else if (!follower->busy)
        *error = *follower->failure;
    monitor_unlock(monitor_of(follower));
    return entered;
}

static bool leave(struct follower *follower, bool succeeded, struct waiter *waiter,
                  const struct error *error) {
    bool has_failed = !succeeded && error->code != EINTR && error->code != ESPIPE;

    if (has_failed)
        feed_report(&follower->feed, error, waiter);

    monitor_lock(monitor_of(follower));
    if (has_failed) {
        follower->failure = NEW(struct error);
        *follower->failure = *error;
        stop_sharing(follower);
    }
    follower->busy = false;
    monitor_wake(monitor_of(follower));
    monitor_unlock(monitor_of(follower));
    return succeeded;
}

static bool find_end(struct stretch *stretch, struct waiter *waiter, struct error *error) {
    uint64_t size;

    if (stretch->end != SIZE_UNKNOWN)
        return true;
    if (!view_measure(stretch->increment.view, &size, waiter, error))
        return false;
    stretch->end = stretch->start + stretch->separator.size + size - stretch->increment.skip;
    return true;
}

/*
 * After a failure to compute the latest stretch: takes it back, if none of its records have been
 * given and another version may do better. An input may have been overtaken by a rotation, or a
 * first result have failed on a line that is still being written.
 */
static bool retract(struct follower *follower, const struct error *error) {
    struct stretch *latest = &follower->latest;
    bool may_be_unfinished = error->code == EIO && !follower->feed.version->followed;

    if (latest->end != SIZE_UNKNOWN || follower->reached > latest->start + latest->separator.size ||
        (error->code != ESTALE && !may_be_unfinished) ||
        ++follower->retractions > FEED_MOST_OVERTAKINGS)
        return false;

    close_stretch(latest);
    latest->end = MAX(latest->start, follower->reached);
    history_undo(&follower->feed.history);
    follower->feed.needs_whole_lines = may_be_unfinished;
    follower->is_settled = follower->is_behind = true;
    return true;
}

/* Computes the latest stretch to its end, and lets go of the work behind it. */
static bool settle(struct follower *follower, struct waiter *waiter, struct error *error) {
    struct view *view = follower->latest.increment.view;

    if (follower->is_settled)
        return true;
    if (!find_end(&follower->latest, waiter, error))
        return retract(follower, error);
    if (!history_settle(&follower->feed.history, view, waiter, error))
        return false;

    view_rest(view);
    follower->retractions = 0;
    return follower->is_settled = true;
}

static void append(struct follower *follower, struct increment increment) {
    uint64_t start = follower->latest.end;

    ASSERT(follower->is_settled && start != SIZE_UNKNOWN);
    if (follower->reached > follower->first.end)
        close_stretch(&follower->first);
    if (!follower->latest.start && start)
        follower->first = follower->latest;
    else
        close_stretch(&follower->latest);

    struct slice separator = slice_of(increment.is_whole && start ? RESULT_SEPARATOR : "");
    follower->latest = (struct stretch){increment, separator, start, SIZE_UNKNOWN};
    follower->is_settled = false;
}

static bool advance(struct follower *follower, struct waiter *waiter, struct error *error) {
    struct increment increment;

    follower->is_behind = !feed_next(&follower->feed, &increment, waiter, error);
    if (increment.view)
        append(follower, increment);
    return !follower->is_behind;
}

static struct follower *follower_new(struct engine *engine, struct target target,
                                     struct content content, const struct view *view) {
    struct follower *follower = NEW(struct follower);

    *follower = (struct follower){.engine = engine,
                                  .is_plain = is_plain(view_target(view), content),
                                  .references = 1,
                                  .busy = true,
                                  .is_settled = true};
    feed_init(&follower->feed, target, content, view);
    return follower;
}

/* A dataset that fails can be opened, as by any reader, and the failure is the first read's. */
struct follower *follower_open(struct engine *engine, struct target target, struct content content,
                               pid_t sharer, struct waiter *waiter, struct error *error) {
    struct follower *follower = follower_find(engine, target, content, sharer);
    if (follower)
        return follower;

    struct view *view = view_open(engine, target, content, waiter, error);
    if (!view)
        return NULL;
    follower = follower_new(engine, target, content, view);
    view_close(view);

    bool begun = check_plain(follower, error) && advance(follower, waiter, error);
    if (!leave(follower, begun, waiter, error) && error->code == EINTR) {
        follower_close(follower);
        return NULL;
    }

    monitor_lock(monitor_of(follower));
    if (sharer && begun)
        map_put(&engine->followers, follower->name = name_of(target, content, sharer), follower);
    monitor_unlock(monitor_of(follower));
    return follower;
}

/* Gives nothing only at the stretch's end. */
static bool read_stretch(const struct stretch *stretch, uint64_t offset, size_t size,
                         struct held_bytes *chunk, struct waiter *waiter, struct error *error) {
    uint64_t within = offset - stretch->start;
    struct slice separator = stretch->separator;

    *chunk = (struct held_bytes){.bytes = {"", 0}};
    if (offset >= stretch->end)
        return true;
    if (!stretch->increment.view)
        return error_set(error, ESPIPE, "a follower cannot go back");
    if (within < separator.size)
        chunk->bytes = (struct slice){separator.data + within, MIN(size, separator.size - within)};
    return chunk->bytes.size ||
           view_read(stretch->increment.view, within - separator.size + stretch->increment.skip,
                     size, chunk, waiter, error);
}

static bool read_some(struct follower *follower, uint64_t offset, size_t size,
                      struct held_bytes *chunk, struct waiter *waiter, struct error *error) {
    if (offset < follower->first.end)
        return read_stretch(&follower->first, offset, size, chunk, waiter, error);
    if (offset < follower->latest.start)
        return error_set(error, ESPIPE, "a follower cannot go back");
    return read_stretch(&follower->latest, offset, size, chunk, waiter, error);
}

/* Settles, after an advance if asked, and takes another version for each that is retracted. */
static bool settle_anew(struct follower *follower, bool advances, struct waiter *waiter,
                        struct error *error) {
    do {
        if ((advances && !advance(follower, waiter, error)) || !settle(follower, waiter, error))
            return false;
        advances = follower->is_behind;
    } while (advances);
    return true;
}

/* One who goes by the size counts on a read being short only there. */
static bool read_all(struct follower *follower, uint64_t offset, size_t size,
                     struct held_bytes *chunk, struct waiter *waiter, struct error *error) {
    struct buffer whole = {0};
    bool read = true;

    /* Some read before they ask for the size. */
    if (!follower->latest.start && !follower->reached)
        read = settle_anew(follower, false, waiter, error);
    for (size_t got = 1; read && got && whole.size < size;) {
        read = read_some(follower, offset + whole.size, size - whole.size, chunk, waiter, error);
        got = chunk->bytes.size;
        buffer_append(&whole, chunk->bytes.data, got);
        held_bytes_release(chunk);
    }
    *chunk = (struct held_bytes){.bytes = buffer_slice(&whole), .copy = whole};
    follower->feed.pause_until = clock_now() + TAIL_PAUSE;
    return read;
}

static bool read_or_wait(struct follower *follower, uint64_t offset, size_t size,
                         struct held_bytes *chunk, struct waiter *waiter, struct error *error) {
    while (read_some(follower, offset, size, chunk, waiter, error) || retract(follower, error)) {
        if (chunk->bytes.size)
            return true;
        if (!settle(follower, waiter, error))
            return false;
        history_rest(&follower->feed.history);
        if ((!follower->is_behind && !feed_await_change(&follower->feed, 0, waiter, error)) ||
            !advance(follower, waiter, error))
            return false;
    }
    return false;
}

bool follower_read(struct follower *follower, uint64_t offset, size_t size, bool waits,
                   struct held_bytes *chunk, struct waiter *waiter, struct error *error) {
    *chunk = (struct held_bytes){.bytes = {"", 0}};
    if (!size || !enter(follower, waiter, error))
        return !size;

    bool read = (waits ? read_or_wait : read_all)(follower, offset, size, chunk, waiter, error);
    if (read)
        follower->reached = offset + chunk->bytes.size;
    if (waits && follower->reached > follower->first.end)
        close_stretch(&follower->first);
    return leave(follower, read, waiter, error);
}

/* Of the first stretch, which is kept, tail reads only the end, or nothing. */
static bool may_advance(const struct follower *follower) {
    const struct stretch *latest = &follower->latest;
    bool has_been_read =
        !latest->start || latest->end == latest->start || follower->reached >= latest->end;

    return has_been_read && clock_now() >= follower->feed.pause_until &&
           !catalog_is_current(follower->feed.version);
}

bool follower_poll(struct follower *follower, struct content_status *status, struct waiter *waiter,
                   struct error *error) {
    if (!enter(follower, waiter, error))
        return false;

    bool polled = settle_anew(follower, false, waiter, error);
    if (follower->reached >= follower->latest.end)
        history_rest(&follower->feed.history);
    if (polled && may_advance(follower))
        polled = settle_anew(follower, true, waiter, error);
    *status =
        (struct content_status){follower->latest.end, version_modified(follower->feed.version)};
    return leave(follower, polled, waiter, error);
}
