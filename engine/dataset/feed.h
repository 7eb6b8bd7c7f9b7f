/*
 * The versions of one file, in turn, for a follower. A dataset that grows has versions of its own
 * for that, which stream its inputs; any other is followed in the versions that all readers get.
 * One thread at a time uses a feed.
 */
#pragma once

#include "dataset/increment.h"
#include "source/watch/notifier.h"

enum {
    FEED_MOST_OVERTAKINGS = 20 /* by a rotation, in a row */
};

struct feed {
    struct engine *engine;
    struct target target;
    struct content content;
    struct digest script;

    struct version *version;     /* the last that was opened; replaced under the monitor */
    struct streaming *streaming; /* NULL unless the dataset grows */
    struct history history;
    bool has_begun;         /* some version has had a result */
    bool needs_whole_lines; /* the next version takes all of its inputs as live */
    int64_t pause_until;
    struct notifier *notifier; /* from the first wait on */
};

/* From a view that any reader would get, which it does not keep. */
void feed_init(struct feed *feed, struct target target, struct content content,
               const struct view *view);
void feed_release(struct feed *feed);

/* Takes the current version, and gives what that adds. The last increment must have been settled.
 */
bool feed_next(struct feed *feed, struct increment *increment, struct waiter *waiter,
               struct error *error);

/* Until its version is out of date. A deadline of 0 is none. */
bool feed_await_change(struct feed *feed, int64_t deadline, struct waiter *waiter,
                       struct error *error);

/* Puts a failure in the dataset's `error`, where a user would look for it. */
void feed_report(struct feed *feed, const struct error *error, struct waiter *waiter);
