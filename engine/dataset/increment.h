/*
 * What a follower has yet to be given of a new version. A dataset does one of two things:
 *
 * - It *grows*, if its records come from lines of live files through steps that need no other
 *   records. Those steps are then run on the lines that are new, wherever rotation has put them.
 * - Otherwise it *changes*, and its new result is compared with the last one.
 */
#pragma once

#include "dataset/resolved_target.h"
#include "source/live/read_positions.h"

/* What a follower has been given since its last whole result began. Zeroed, it is empty. */
struct history {
    bool grows;

    /* Of one that grows. */
    struct digest plan;
    struct derivation render; /* the first result's, so that CSV keeps its columns */
    struct buffer render_body;
    VECTOR(struct read_positions) inputs;

    /* Of one that changes. */
    uint64_t size;
    struct digest digest;
};

struct increment {
    struct view *view; /* NULL if there is nothing new */
    uint64_t skip;     /* bytes at its start that have been given */
    bool is_whole;     /* it is a result of its own, for history_start() once it has been read */
};

/* From a whole result that has been read to its end. */
bool history_start(struct history *history, struct view *view, struct waiter *waiter,
                   struct error *error);
void history_release(struct history *history);

/* Takes a view of a new version, and counts the increment as given. ESTALE changes nothing. */
bool history_advance(struct history *history, struct view *view, struct increment *increment,
                     struct waiter *waiter, struct error *error);
