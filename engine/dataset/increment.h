/*
 * What a follower has yet to be given of a new version. A dataset does one of two things:
 *
 * - It *grows*, if its records come from lines of files through steps that need no other records.
 *   Those files are streamed: the steps are run on the lines that are new, wherever rotation has
 *   put them.
 * - Otherwise it *changes*. Its result is the one that any reader gets, and is compared with the
 *   last one.
 */
#pragma once

#include "dataset/resolved_target.h"
#include "source/live/read_positions.h"

/* What a follower has been given since its last whole result began. Zeroed, it is empty. */
struct history {
    enum {
        HISTORY_EMPTY,
        HISTORY_BEGUN, /* with a whole result that is still being read */
        HISTORY_GROWS,
        HISTORY_CHANGES
    } state;

    /* Of one that grows. */
    struct digest plan;
    struct derivation render; /* the first result's, so that CSV keeps its columns */
    struct buffer render_body;
    VECTOR(struct read_positions) inputs;
    struct watchlist *side_files; /* that its functions have read */

    /* Of one whose plan is likely to move: all that it has given, and of the last increment. */
    struct hasher *given;
    uint64_t hashed;

    /* Of one that changes, or has `given`. */
    uint64_t size;
    struct digest digest;
};

struct increment {
    struct view *view; /* NULL if there is nothing new */
    uint64_t skip;     /* bytes at its start that have been given */
    bool is_whole;     /* it is a result of its own */
};

/* The inputs to stream, if this file of a dataset grows; otherwise NULL. It must have a step. */
struct streaming *increment_find_streaming(const struct resolved_target *resolved,
                                           struct content content);

/*
 * Takes a view of a new version, which was current at `time` by the clock of files, and counts the
 * increment as given. A failure changes nothing.
 */
bool history_advance(struct history *history, struct view *view, int64_t time,
                     struct increment *increment, struct waiter *waiter, struct error *error);

/* Must follow each increment, once that has been computed to its end. */
bool history_settle(struct history *history, struct view *view, struct waiter *waiter,
                    struct error *error);

/* Once it has been read too: lets go of the inputs that have been removed. */
void history_rest(struct history *history);

/* Counts the last increment as not given after all. */
void history_undo(struct history *history);
void history_release(struct history *history);
