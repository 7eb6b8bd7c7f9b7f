#include "dataset/feed.h"

#include "base/clock.h"
#include "base/file.h"
#include "dataset/change_wait.h"
#include "dataset/target.h"
#include "dataset/view.h"
#include "source/watch/sighting.h"

#define MOST_SCRIPT_BYTES ((size_t)16 << 20)

/* A failure may be that of a moment, as when a file is being saved. */
#define FAILURE_GRACE (500 * MILLISECOND)
#define SAVING_TIME (200 * MILLISECOND)
#define LONGEST_PAUSE SECOND

static void hold_version(struct feed *feed, const struct view *view) {
    struct version *version = view_target(view)->version;

    monitor_lock(engine_monitor(feed->engine));
    version->references++;
    version_release(feed->version);
    feed->version = version;
    monitor_unlock(engine_monitor(feed->engine));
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

void feed_init(struct feed *feed, struct target target, struct content content,
               const struct view *view) {
    const struct resolved_target *resolved = view_target(view);

    *feed = (struct feed){.engine = resolved->version->engine,
                          .target = {target.kind, string_copy(target.name)},
                          .content = content};
    hold_version(feed, view);
    feed->script = digest_script(feed->version);
    if (resolved->step)
        feed->streaming = increment_find_streaming(resolved, content);
}

void feed_release(struct feed *feed) {
    history_release(&feed->history);
    version_leave(feed->version);
    streaming_release(feed->streaming);
    if (feed->notifier)
        notifier_free(feed->notifier);
    free((char *)feed->target.name);
}

void feed_report(struct feed *feed, const struct error *error, struct waiter *waiter) {
    struct target target = feed->version->target;
    struct error ignored;

    struct version *version = catalog_get(
        feed->engine, target,
        (struct version_demand){DEPTH_OUTLINE, .waiter = waiter, .patience = FAILURE_GRACE},
        &ignored);
    if (version)
        version_record_read(version, NULL, feed->content, error);
    version_leave(version);
}

bool feed_await_change(struct feed *feed, int64_t deadline, struct waiter *waiter,
                       struct error *error) {
    if (!feed->notifier)
        feed->notifier = notifier_new();

    waiter->deadline = deadline;
    bool changed = change_wait(feed->version, feed->notifier, waiter, error);
    waiter->deadline = 0;
    return changed;
}

static void sleep_until(struct feed *feed, int64_t time, struct waiter *waiter) {
    struct error ignored;

    monitor_lock(engine_monitor(feed->engine));
    waiter->deadline = time;
    while (clock_now() < time && monitor_wait(engine_monitor(feed->engine), waiter, &ignored))
        continue;
    waiter->deadline = 0;
    monitor_unlock(engine_monitor(feed->engine));
}

/* A script that is being saved is empty for a moment, and may come back as it was. */
static bool check_script(struct feed *feed, struct waiter *waiter, struct error *error) {
    if (digest_equal(digest_script(feed->version), feed->script))
        return true;

    sleep_until(feed, clock_now() + SAVING_TIME, waiter);
    return digest_equal(digest_script(feed->version), feed->script) ||
           error_set(error, ESTALE, "the script was edited or removed while %s was being followed",
                     feed->version->target.name);
}

static struct view *open_current(struct feed *feed, struct streaming *streaming,
                                 struct waiter *waiter, struct error *error) {
    if (!check_script(feed, waiter, error))
        return NULL;

    struct view *view =
        view_open_followed(feed->engine, feed->target, feed->content, streaming, waiter, error);
    if (!view)
        return NULL;

    hold_version(feed, view);
    if (check_script(feed, waiter, error) && resolved_target_require_step(view_target(view), error))
        return view;
    view_close(view);
    return NULL;
}

/* Which inputs to stream shows only in the steps that the script has made of them. */
static struct view *open_streaming(struct feed *feed, struct streaming *streaming,
                                   struct waiter *waiter, struct error *error) {
    struct view *view = open_current(feed, streaming, waiter, error);
    if (!view)
        return NULL;

    struct streaming *wanted = increment_find_streaming(view_target(view), feed->content);
    bool suits = streaming_equal(wanted, streaming) || (!wanted && streaming && streaming->is_all);

    streaming_release(feed->streaming);
    feed->streaming = wanted;
    if (suits)
        return view;
    view_close(view);
    return open_current(feed, wanted, waiter, error);
}

/* The version may have nothing new. */
static bool take_version(struct feed *feed, struct streaming *streaming,
                         struct increment *increment, struct waiter *waiter, struct error *error) {
    int64_t time = sighting_clock();
    struct view *view = open_streaming(feed, streaming, waiter, error);
    struct increment taken;

    if (!view || !history_advance(&feed->history, view, time, &taken, waiter, error))
        return false;
    *increment = taken;
    return feed->has_begun = true;
}

/* Where any reader would fail on a file that is half written, its whole lines may yet do. */
static bool take_whole_lines(struct feed *feed, struct increment *increment, struct waiter *waiter,
                             struct error *error) {
    struct streaming *all = streaming_new(true);
    bool taken = take_version(feed, all, increment, waiter, error);

    streaming_release(all);
    return taken;
}

/* An input that has been there before is waited for. */
static bool try_current(struct feed *feed, struct increment *increment, struct waiter *waiter,
                        struct error *error) {
    bool taken =
        !feed->needs_whole_lines && take_version(feed, feed->streaming, increment, waiter, error);

    if (!taken && (feed->needs_whole_lines ||
                   (error->code == EIO && !feed->streaming && !feed->version->lacks_input)))
        taken = take_whole_lines(feed, increment, waiter, error);
    feed->needs_whole_lines = false;
    return taken || (error->code == EIO && feed->has_begun && feed->version->lacks_input);
}

static bool take_current(struct feed *feed, struct increment *increment, struct waiter *waiter,
                         struct error *error) {
    int64_t deadline = 0;
    struct error lesser;

    for (int overtakings = 0; !try_current(feed, increment, waiter, error);) {
        if (error->code == EINTR || !digest_equal(digest_script(feed->version), feed->script))
            return false;
        if (error->code == ESTALE && ++overtakings <= FEED_MOST_OVERTAKINGS)
            continue;

        deadline = deadline ?: clock_now() + FAILURE_GRACE;
        if (clock_now() > deadline)
            return false;
        if (!feed_await_change(feed, deadline, waiter, &lesser)) {
            if (lesser.code != ETIMEDOUT)
                *error = lesser;
            return false;
        }
    }
    return true;
}

/* Under a steady stream of appends, it rests for as long as it has worked. */
bool feed_next(struct feed *feed, struct increment *increment, struct waiter *waiter,
               struct error *error) {
    bool is_first = !feed->has_begun;

    sleep_until(feed, feed->pause_until, waiter);
    *increment = (struct increment){0};

    int64_t started = clock_now();
    bool taken = take_current(feed, increment, waiter, error);
    if (!is_first)
        feed->pause_until = clock_now() + MIN(clock_now() - started, LONGEST_PAUSE);
    return taken;
}
