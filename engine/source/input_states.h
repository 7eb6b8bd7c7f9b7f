/*
 * The state in which a version first met each input. All its later uses get that state, so a log
 * that grows meanwhile is counted alike, and one that is rewritten gives ESTALE. Only what the
 * script itself has written is looked at afresh. Thread-safe.
 */
#pragma once

#include "source/live/rotation.h"
#include "source/snapshot.h"

struct input_states *input_states_new(void);
void input_states_free(struct input_states *states);

/* file_list_make(), live_list_make() and snapshot_take(), by way of the place's states if it has
 * any. */
bool input_states_list(struct file_list *listing, const char *text,
                       const struct source_place *place, struct watchlist *watch,
                       struct error *error);
bool input_states_list_live(struct live_list *list, const char *text,
                            const struct source_place *place, bool all_are_live,
                            struct watchlist *watch, struct error *error);
bool input_states_snapshot(struct snapshot *snapshot, const struct source_place *place,
                           struct error *error);

/* Whether a state has been given out that was no longer the present one. */
bool input_states_are_outdated(struct input_states *states);

/* Has a script that runs for another use that one's states, if it meets the same inputs. */
void input_states_inherit(struct input_states *states, struct input_states *importer);

/* Adds those that another has used. If any of them conflicts, adds none and returns false. */
bool input_states_merge(struct input_states *states, struct input_states *upstream);
