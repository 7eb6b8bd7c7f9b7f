/*
 * A follower is an endless file, made of a whole result and then of increments:
 *
 *     | result | new records | new records | \f\n result | new records | ...
 *
 * It looks for the next increment only when its reader has had the last, so one that is not read
 * holds no more than a view does. It has versions of its own, in which every input is live.
 */
#include "base/clock.h"
#include "base/file.h"
#include "dataset/change_wait.h"
#include "dataset/increment.h"
#include "dataset/target.h"
#include "dataset/view.h"

#define RESULT_SEPARATOR "\f\n"
#define MOST_SCRIPT_BYTES ((size_t)16 << 20)

/* A failure may be that of a moment, as when an input has been renamed and not yet made anew. */
#define FAILURE_GRACE (500 * MILLISECOND)
#define LONGEST_PAUSE (200 * MILLISECOND)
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
    struct target target;
    struct content content;
    struct digest script;
    bool is_plain; /* text, to which more can be added */

    /* The monitor's. */
    struct digest name; /* under which it is shared, or zero */
    size_t references;
    bool busy; /* admits one call at a time to the rest */

    struct version *version;
    struct stretch first; /* kept while tail looks back for its last lines */
    struct stretch latest;
    struct history history;
    bool has_history; /* it covers the latest stretch */
    bool is_behind;   /* an advance was interrupted, so the version may not have been given */
    uint64_t reached; /* by the last read */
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
    struct file_format file = file_format_of(resolved);

    return (content.kind != CONTENT_DATA && content.kind != CONTENT_PART) ||
           (!file.is_table && !file.compression);
}

static bool check_plain(const struct follower *follower, struct error *error) {
    return follower->is_plain ||
           error_set(error, EIO, "%s cannot be followed, since it is a table or compressed",
                     follower->version->target.name);
}

static struct follower *find_shared(struct engine *engine, struct digest name) {
    monitor_lock(engine_monitor(engine));
    struct follower *follower = map_get(&engine->followers, name);
    if (follower)
        follower->references++;
    monitor_unlock(engine_monitor(engine));
    return follower;
}

struct follower *follower_open(struct engine *engine, struct target target, struct content content,
                               pid_t sharer, struct waiter *waiter, struct error *error) {
    const uint64_t numbers[] = {(uint64_t)sharer, content.kind, content.number};
    struct digest name = digest_join(
        target_key(target), digest_of((struct slice){(const char *)numbers, sizeof numbers}));
    struct follower *follower = sharer ? find_shared(engine, name) : NULL;
    if (follower)
        return follower;

    struct view *view = view_open_followed(engine, target, content, waiter, error);
    if (!view)
        return NULL;

    follower = NEW(struct follower);
    *follower = (struct follower){.engine = engine,
                                  .target = {target.kind, string_copy(target.name)},
                                  .content = content,
                                  .references = 1,
                                  .latest = {{view, 0, true}, {"", 0}, 0, SIZE_UNKNOWN}};
    hold_version(follower, view);
    follower->script = digest_script(follower->version);
    follower->is_plain = is_plain(view_target(view), content);

    monitor_lock(monitor_of(follower));
    if (sharer)
        map_put(&engine->followers, follower->name = name, follower);
    monitor_unlock(monitor_of(follower));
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

/* Once the latest stretch has been computed: lets go of the work behind it. */
static bool settle(struct follower *follower, struct waiter *waiter, struct error *error) {
    struct view *view = follower->latest.increment.view;

    if (!find_end(&follower->latest, waiter, error))
        return false;
    follower->has_history =
        follower->has_history || history_start(&follower->history, view, waiter, error);
    if (follower->has_history)
        view_rest(view);
    return follower->has_history;
}

static void append(struct follower *follower, struct increment increment) {
    uint64_t start = follower->latest.end;

    if (follower->reached > follower->first.end)
        close_stretch(&follower->first);
    if (!follower->latest.start && start)
        follower->first = follower->latest;
    else
        close_stretch(&follower->latest);

    struct slice separator = slice_of(increment.is_whole && start ? RESULT_SEPARATOR : "");
    follower->latest = (struct stretch){increment, separator, start, SIZE_UNKNOWN};
    follower->has_history = !increment.is_whole;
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

    sleep_until(follower, clock_now() + LONGEST_PAUSE, waiter);
    return digest_equal(digest_script(follower->version), follower->script) ||
           error_set(error, ESTALE, "the script was edited or removed while %s was being followed",
                     follower->version->target.name);
}

static struct view *open_current(struct follower *follower, struct waiter *waiter,
                                 struct error *error) {
    if (!check_script(follower, waiter, error))
        return NULL;

    struct view *view =
        view_open_followed(follower->engine, follower->target, follower->content, waiter, error);
    if (view && !check_script(follower, waiter, error)) {
        view_close(view);
        return NULL;
    }
    return view;
}

/* Takes the view. It may have nothing new. */
static bool take_version(struct follower *follower, struct view *view, struct waiter *waiter,
                         struct error *error) {
    struct increment increment;

    hold_version(follower, view);
    if (!resolved_target_require_step(view_target(view), error)) {
        view_close(view);
        return false;
    }
    if (!history_advance(&follower->history, view, &increment, waiter, error))
        return false;
    if (increment.view)
        append(follower, increment);
    return true;
}

static bool take_current(struct follower *follower, struct waiter *waiter, struct error *error) {
    for (int64_t deadline = 0;;) {
        struct view *view = open_current(follower, waiter, error);
        struct error lesser;

        if (!view || take_version(follower, view, waiter, error))
            return view;

        deadline = deadline ?: clock_now() + FAILURE_GRACE;
        if (error->code == EINTR || clock_now() > deadline)
            return false;
        if (!await_change(follower, deadline, waiter, &lesser)) {
            if (lesser.code != ETIMEDOUT)
                *error = lesser;
            return false;
        }
    }
}

/* Under a steady stream of appends, a follower rests for as long as it has worked. */
static bool advance(struct follower *follower, struct waiter *waiter, struct error *error) {
    sleep_until(follower, follower->pause_until, waiter);

    int64_t started = clock_now();
    follower->is_behind = !take_current(follower, waiter, error);
    follower->pause_until = clock_now() + MIN(clock_now() - started, LONGEST_PAUSE);
    return !follower->is_behind;
}

/* Gives nothing only at the stretch's end. */
static bool read_stretch(const struct stretch *stretch, uint64_t offset, size_t size,
                         struct chunk *chunk, struct waiter *waiter, struct error *error) {
    uint64_t within = offset - stretch->start;
    struct slice separator = stretch->separator;

    *chunk = (struct chunk){.bytes = {"", 0}};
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

/* One who goes by the size counts on a read being short only there. */
static bool read_all(struct follower *follower, uint64_t offset, size_t size, struct chunk *chunk,
                     struct waiter *waiter, struct error *error) {
    struct buffer whole = {0};
    bool read = true;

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
    while (read_some(follower, offset, size, chunk, waiter, error)) {
        if (chunk->bytes.size)
            return true;
        if (!settle(follower, waiter, error) ||
            (!follower->is_behind && !await_change(follower, 0, waiter, error)) ||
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

    bool read = check_plain(follower, error) &&
                (waits ? read_or_wait : read_all)(follower, offset, size, chunk, waiter, error);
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
           (follower->is_behind || !catalog_is_current(follower->version));
}

bool follower_poll(struct follower *follower, struct content_status *status, struct waiter *waiter,
                   struct error *error) {
    if (!enter(follower, waiter, error))
        return false;

    bool polled = check_plain(follower, error) && settle(follower, waiter, error);
    if (polled && may_advance(follower))
        polled = advance(follower, waiter, error) && settle(follower, waiter, error);
    *status = (struct content_status){follower->latest.end, version_modified(follower->version)};
    return leave(follower, polled, waiter, error);
}
