/*
 * Which steps are stored without being asked. A task that computes such a step also writes its
 * records as columns, block by block, and later stages read those in place of computing it. So
 * storing starts no task and holds none up, and what is not in the cache is simply computed.
 *
 * A step is stored if another dataset builds on it, or once it has been computed for two different
 * results; and a dataset's own records are, if they are few. The worker may still refuse: see
 * exec/store_stream.h.
 *
 * What a task stores depends on all that its worker has read. So where a later step reads the
 * clock, a task of its own stores the step first.
 *
 * Thread-safe, and not to be called under the monitor.
 */
#pragma once

#include "graph/partition_key.h"
#include "sched/job.h"

/* A node whose records a task is to store. */
struct store_order {
    size_t node;
    enum store_terms terms;
};

struct store_plan {
    struct map found;                  /* stored records, by the address of their part */
    VECTOR(struct store_order) orders; /* each after those beneath it */
};

/*
 * Makes a stage anew, so that it reads what is stored, and says what it should store. The caller
 * takes the blobs out of `found`.
 */
bool store_plan_make(struct store_plan *plan, struct stage *stage, struct job *job,
                     const struct key_effort *effort, struct error *error);
void store_plan_release(struct store_plan *plan);

/* Whether there is still room, and no task has found so far that the step is not worth it. */
bool store_order_stands(const struct job *job, const struct stage *stage, struct store_order order);

/* What a part's records are stored under. Zero if that is not known yet. */
struct digest store_key(struct part part, const struct key_effort *effort);

/* Reads all that the disk has stored for a part, which is removed if it is damaged. */
void store_verify(struct part part, struct cache *cache);

/* Takes in what a worker made of an order. */
void store_note_outcome(struct step *step, enum store_outcome outcome);

/* The part whose task carries out an order alone, if it must be; otherwise one without a step. */
struct part store_part_apart(const struct stage *stage, struct store_order order, struct job *job);

/* Whether this is such a part. */
static inline bool store_is_apart(struct part part) {
    return part.step->flags & STEP_VOLATILE && part.step->level != STORAGE_NONE &&
           !part.step->script && part.step->kind == STEP_COUNT;
}

/* Says that a stage's output expires, or that a task apart has stored nothing that lasts. */
void store_note_expiry(const struct stage *stage, const struct store_plan *plan,
                       struct cache *notes);

/* What any mount has noted of a step. */
struct store_note store_note_of(struct step *step, struct cache *notes);

static inline bool store_note_has_reason(struct store_note note) {
    return note.reason != REASON_NONE || note.clock == CLOCK_READ_LATER;
}
