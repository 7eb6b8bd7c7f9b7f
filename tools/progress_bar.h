/* A bar for a slow job, if standard error is a terminal. A thread of its own draws it. */
#pragma once

#include "engine.h"

struct progress_bar;

/* `tick`, if given, is called ten times a second with the terminal held, bar or no bar. */
struct progress_bar *progress_bar_start(struct engine *engine, void (*tick)(void *context),
                                        void *context);
void progress_bar_stop(struct progress_bar *bar);

/* Takes the bar off the terminal, for writing there. It comes back only if `may_return`. */
void progress_bar_hold(struct progress_bar *bar);
void progress_bar_release(struct progress_bar *bar, bool may_return);
