/*
 * Where the machine has CPython do one operation: a call that it has no code for, or a fallback for
 * an instruction that failed. Nothing is ever done again, so an effect happens exactly once.
 *
 * These give the result, or BAIL. Then machine->failure is the exception, or the machine is broken.
 */
#pragma once

#include "native/vm/machine.h"

struct value callout_run(struct machine *machine, const struct instruction *at);

/* Goes on with a cursor as a Python iterator. The end is a VALUE_END. */
struct value callout_next(struct machine *machine, const struct instruction *at);

/* The value with no private kind, fit to leave the machine. */
struct value callout_export(struct machine *machine, struct value value);

/* Whether the outputs so far must be taken before Python runs. */
static inline bool callout_must_wait(const struct machine *machine) {
    return machine->emitted &&
           (machine->emitted_objects || machine->urgent || batching_tick() != machine->tick);
}

/* After OUTCOME_FAILED, sets machine->error as the real function's failure would. Returns false. */
bool callout_blame(struct machine *machine);
