/*
 * Learns from inotify that something on a watchlist may have changed, so that waiting for it costs
 * nothing. It only hints: watchlist_current() decides. One thread at a time uses a notifier.
 */
#pragma once

#include "source/watch/watchlist.h"

struct notifier;

struct notifier *notifier_new(void);
void notifier_free(struct notifier *notifier);

/* Changes from now on will be noticed. */
void notifier_watch(struct notifier *notifier, struct watchlist *list);

/* Forgets what was watched, and what was noticed. */
void notifier_clear(struct notifier *notifier);

/*
 * Sleeps until there is a hint, `stop` can be read, or `patience` has passed. Where inotify cannot
 * see every change, as on a network filesystem or beyond its limits, a quarter of a second counts
 * as a hint, and elsewhere a few seconds do.
 */
void notifier_wait(struct notifier *notifier, int stop, int64_t patience);
