/*
 * A follower is an endless file, made of a whole result and then of increments:
 *
 *     | result | new records | new records | \f\n result | new records | ...
 *
 * It looks for the next increment only when its reader has had the last, so one that is not read
 * holds no more than a view does. A dataset that grows has versions of its own for followers, which
 * stream its inputs; any other is followed in the versions that all readers get.
 */
#include "dataset/follower.h"

#include "base/assertion.h"
#include "base/clock.h"
#include "base/file.h"
#include "dataset/change_wait.h"
#include "dataset/increment.h"
#include "dataset/target.h"
#include "dataset/view.h"
#include "source/watch/sighting.h"

#define RESULT_SEPARATOR "\f\n"
#define MOST_SCRIPT_BYTES ((size_t)16 << 20)

/* A failure may be that of a moment, as when a file is being saved. */
#define FAILURE_GRACE (500 * MILLISECOND)
#define SAVING_TIME (200 * MILLISECOND)
#define LONGEST_PAUSE SECOND
/* tail shows what it has read only once it finds no more. */
#define TAIL_PAUSE (50 * MILLISECOND)

enum {
    MOST_OVERTAKINGS = 20 /* by a rotation, in a row */
};

/* An increment, at its place in the file. */
struct stretch {
    struct increment increment;
    struct slice separator;
    uint64_t start, end; /* the end is SIZE_UNKNOWN until it is found */
};

struct follower {
    struct engine *engine;
    struct target target;
    struct content content;
    struct digest script;
    bool is_plain; /* text, to which more can be added */

    /* The monitor's. */
    struct digest name; /* under which it is shared, or zero */
    size_t references;
    bool busy; /* admits one call at a time to the rest */

    struct version *version;
    struct streaming *streaming; /* NULL unless the dataset grows */
    struct stretch first;        /* kept while tail looks back for its last lines */
    struct stretch latest;
    struct history history;
    bool is_settled;        /* the history covers the latest stretch */
    bool has_begun;         /* some version has had a result */
    bool needs_whole_lines; /* the next version takes all of its inputs as live */
    int retractions;        /* since a stretch was last computed */
    bool is_behind;         /* an advance was interrupted, so the version may not have been given */
    uint64_t reached;       /* by the last read */
    int64_t pause_until;
    struct notifier *notifier; /* from the first wait on */
    struct error *failure;     /* which is for good */
};

static struct monitor *monitor_of(const struct follower *follower) {
    return engine_monitor(follower->engine);
}

static void close_stretch(struct stretch *stretch) {
    if (stretch->increment.view)
        view_close(stretch->increment.view);
    stretch->increment.view = NULL;
}

static void hold_version(struct follower *follower, const struct view *view) {
    struct version *version = view_target(view)->version;

    monitor_lock(monitor_of(follower));
    version->references++;
    version_release(follower->version);
    follower->version = version;
    monitor_unlock(monitor_of(follower));
}

struct version *follower_hold_version(struct follower *follower) {
    monitor_lock(monitor_of(follower));
    struct version *version = follower->version;
    version->references++;
    monitor_unlock(monitor_of(follower));
    return version;
}

/* Zero for a script that is gone, and for an input's dataset. */
static struct digest digest_script(const struct version *version) {
    struct digest digest = {0};
    struct buffer text = {0};

    if (version->target.kind == TARGET_INPUT)
        return digest;

    char *path = target_path(version->engine, version->target);
    if (file_load(path, MOST_SCRIPT_BYTES, &text))
        digest = digest_of(buffer_slice(&text));
    buffer_release(&text);
    free(path);
    return digest;
}

static bool is_plain(const struct resolved_target *resolved, struct content content) {
    struct file_format file = file_format_of(resolved, content);

    return (content.kind != CONTENT_DATA && content.kind != CONTENT_PART) ||
           (!file_format_is_table(file) && !file.compression);
}

static bool check_plain(const struct follower *follower, struct error *error) {
    return follower->is_plain ||
           error_set(error, EIO, "%s cannot be followed, since it is a table or compressed",
                     follower->version->target.name);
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
    history_release(&follower->history);
    version_leave(follower->version);
    streaming_release(follower->streaming);
    if (follower->notifier)
        notifier_free(follower->notifier);
    free((char *)follower->target.name);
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

/* The follower's versions are not the dataset's, where a user would look for the reason. */
static void report(struct follower *follower, const struct error *error, struct waiter *waiter) {
    struct target target = follower->version->target;
    struct error ignored;

    struct version *version = catalog_get(
        follower->engine, target,
        (struct demand){DEPTH_OUTLINE, .waiter = waiter, .patience = FAILURE_GRACE}, &ignored);
    if (version)
        version_record_read(version, NULL, follower->content, error);
    version_leave(version);
}

static bool leave(struct follower *follower, bool succeeded, struct waiter *waiter,
                  const struct error *error) {
    bool has_failed = !succeeded && error->code != EINTR && error->code != ESPIPE;

    if (has_failed)
        report(follower, error, waiter);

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
    bool may_be_unfinished = error->code == EIO && !follower->version->followed;

    if (latest->end != SIZE_UNKNOWN || follower->reached > latest->start + latest->separator.size ||
        (error->code != ESTALE && !may_be_unfinished) || ++follower->retractions > MOST_OVERTAKINGS)
        return false;

    close_stretch(latest);
    latest->end = MAX(latest->start, follower->reached);
    history_undo(&follower->history);
    follower->needs_whole_lines = may_be_unfinished;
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
    if (!history_settle(&follower->history, view, waiter, error))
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

static bool await_change(struct follower *follower, int64_t deadline, struct waiter *waiter,
                         struct error *error) {
    if (!follower->notifier)
        follower->notifier = notifier_new();

    waiter->deadline = deadline;
    bool changed = change_wait(follower->version, follower->notifier, waiter, error);
    waiter->deadline = 0;
    return changed;
}

static void sleep_until(struct follower *follower, int64_t time, struct waiter *waiter) {
    struct error ignored;

    monitor_lock(monitor_of(follower));
    waiter->deadline = time;
    while (clock_now() < time && monitor_wait(monitor_of(follower), waiter, &ignored))
        continue;
    waiter->deadline = 0;
    monitor_unlock(monitor_of(follower));
}

/* A script that is being saved is empty for a moment, and may come back as it was. */
static bool check_script(struct follower *follower, struct waiter *waiter, struct error *error) {
    if (digest_equal(digest_script(follower->version), follower->script))
        return true;

    sleep_until(follower, clock_now() + SAVING_TIME, waiter);
    return digest_equal(digest_script(follower->version), follower->script) ||
           error_set(error, ESTALE, "the script was edited or removed while %s was being followed",
                     follower->version->target.name);
}

static struct view *open_current(struct follower *follower, struct streaming *streaming,
                                 struct waiter *waiter, struct error *error) {
    if (!check_script(follower, waiter, error))
        return NULL;

    struct view *view = view_open_followed(follower->engine, follower->target, follower->content,
                                           streaming, waiter, error);
    if (!view)
        return NULL;

    hold_version(follower, view);
    if (check_script(follower, waiter, error) &&
        resolved_target_require_step(view_target(view), error))
        return view;
    view_close(view);
    return NULL;
}

/* Which inputs to stream shows only in the steps that the script has made of them. */
static struct view *open_streaming(struct follower *follower, struct streaming *streaming,
                                   struct waiter *waiter, struct error *error) {
    struct view *view = open_current(follower, streaming, waiter, error);
    if (!view)
        return NULL;

    struct streaming *wanted = increment_find_streaming(view_target(view), follower->content);
    bool suits = streaming_equal(wanted, streaming) || (!wanted && streaming && streaming->is_all);

    streaming_release(follower->streaming);
    follower->streaming = wanted;
    if (suits)
        return view;
    view_close(view);
    return open_current(follower, wanted, waiter, error);
}

/* The version may have nothing new. */
static bool take_version(struct follower *follower, struct streaming *streaming,
                         struct waiter *waiter, struct error *error) {
    int64_t time = sighting_clock();
    struct view *view = open_streaming(follower, streaming, waiter, error);
    struct increment increment;

    if (!view || !history_advance(&follower->history, view, time, &increment, waiter, error))
        return false;
    if (increment.view)
        append(follower, increment);
    return follower->has_begun = true;
}

/* Where any reader would fail on a file that is half written, its whole lines may yet do. */
static bool take_whole_lines(struct follower *follower, struct waiter *waiter,
                             struct error *error) {
    struct streaming *all = streaming_new(true);
    bool taken = take_version(follower, all, waiter, error);

    streaming_release(all);
    return taken;
}

/* An input that has been there before is waited for. */
static bool try_current(struct follower *follower, struct waiter *waiter, struct error *error) {
    bool taken =
        !follower->needs_whole_lines && take_version(follower, follower->streaming, waiter, error);

    if (!taken && (follower->needs_whole_lines ||
                   (error->code == EIO && !follower->streaming && !follower->version->lacks_input)))
        taken = take_whole_lines(follower, waiter, error);
    follower->needs_whole_lines = false;
    return taken || (error->code == EIO && follower->has_begun && follower->version->lacks_input);
}

static bool take_current(struct follower *follower, struct waiter *waiter, struct error *error) {
    int64_t deadline = 0;
    struct error lesser;

    for (int overtakings = 0; !try_current(follower, waiter, error);) {
        if (error->code == EINTR ||
            !digest_equal(digest_script(follower->version), follower->script))
            return false;
        if (error->code == ESTALE && ++overtakings <= MOST_OVERTAKINGS)
            continue;

        deadline = deadline ?: clock_now() + FAILURE_GRACE;
        if (clock_now() > deadline)
            return false;
        if (!await_change(follower, deadline, waiter, &lesser)) {
            if (lesser.code != ETIMEDOUT)
                *error = lesser;
            return false;
        }
    }
    return true;
}

/* Under a steady stream of appends, a follower rests for as long as it has worked. */
static bool advance(struct follower *follower, struct waiter *waiter, struct error *error) {
    sleep_until(follower, follower->pause_until, waiter);

    int64_t started = clock_now();
    follower->is_behind = !take_current(follower, waiter, error);
    follower->pause_until = clock_now() + MIN(clock_now() - started, LONGEST_PAUSE);
    return !follower->is_behind;
}

static struct follower *follower_new(struct engine *engine, struct target target,
                                     struct content content, const struct view *view) {
    struct follower *follower = NEW(struct follower);

    *follower = (struct follower){.engine = engine,
                                  .target = {target.kind, string_copy(target.name)},
                                  .content = content,
                                  .references = 1,
                                  .busy = true,
                                  .is_settled = true};
    hold_version(follower, view);
    follower->script = digest_script(follower->version);
    follower->is_plain = is_plain(view_target(view), content);
    if (view_target(view)->step)
        follower->streaming = increment_find_streaming(view_target(view), content);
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

    bool begun = check_plain(follower, error) && take_current(follower, waiter, error);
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
                         struct chunk *chunk, struct waiter *waiter, struct error *error) {
    uint64_t within = offset - stretch->start;
    struct slice separator = stretch->separator;

    *chunk = (struct chunk){.bytes = {"", 0}};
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

static bool read_some(struct follower *follower, uint64_t offset, size_t size, struct chunk *chunk,
                      struct waiter *waiter, struct error *error) {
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
static bool read_all(struct follower *follower, uint64_t offset, size_t size, struct chunk *chunk,
                     struct waiter *waiter, struct error *error) {
    struct buffer whole = {0};
    bool read = true;

    /* Some read before they ask for the size. */
    if (!follower->latest.start && !follower->reached)
        read = settle_anew(follower, false, waiter, error);
    for (size_t got = 1; read && got && whole.size < size;) {
        read = read_some(follower, offset + whole.size, size - whole.size, chunk, waiter, error);
        got = chunk->bytes.size;
        buffer_append(&whole, chunk->bytes.data, got);
        chunk_release(chunk);
    }
    *chunk = (struct chunk){.bytes = buffer_slice(&whole), .copy = whole};
    follower->pause_until = clock_now() + TAIL_PAUSE;
    return read;
}

static bool read_or_wait(struct follower *follower, uint64_t offset, size_t size,
                         struct chunk *chunk, struct waiter *waiter, struct error *error) {
    while (read_some(follower, offset, size, chunk, waiter, error) || retract(follower, error)) {
        if (chunk->bytes.size)
            return true;
        if (!settle(follower, waiter, error))
            return false;
        history_rest(&follower->history);
        if ((!follower->is_behind && !await_change(follower, 0, waiter, error)) ||
            !advance(follower, waiter, error))
            return false;
    }
    return false;
}

bool follower_read(struct follower *follower, uint64_t offset, size_t size, bool waits,
                   struct chunk *chunk, struct waiter *waiter, struct error *error) {
    *chunk = (struct chunk){.bytes = {"", 0}};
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

    return has_been_read && clock_now() >= follower->pause_until &&
           !catalog_is_current(follower->version);
}

bool follower_poll(struct follower *follower, struct content_status *status, struct waiter *waiter,
                   struct error *error) {
    if (!enter(follower, waiter, error))
        return false;

    bool polled = settle_anew(follower, false, waiter, error);
    if (follower->reached >= follower->latest.end)
        history_rest(&follower->history);
    if (polled && may_advance(follower))
        polled = settle_anew(follower, true, waiter, error);
    *status = (struct content_status){follower->latest.end, version_modified(follower->version)};
    return leave(follower, polled, waiter, error);
}
