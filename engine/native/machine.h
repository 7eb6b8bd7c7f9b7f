/* The interpreter: one run of a program, which can pause and go on. */
#pragma once

#include "native/program.h"

enum {
    MOST_OUTPUTS = 4 * BATCH_RECORDS,
    /* The machine takes no further record into an arena that has grown past this. */
    BATCH_MEMORY = 4 << 20
};

enum outcome {
    OUTCOME_RETURNED,  /* a function's value is in `result` */
    OUTCOME_BETWEEN,   /* a pipeline needs more input, or its output taken */
    OUTCOME_SUSPENDED, /* its output filled up in the middle of a record */
    OUTCOME_BAILED
};

struct machine {
    struct instruction *at; /* where to start, and after a pause where to go on */
    struct value *registers;
    struct arena *arena;
    size_t memory_limit; /* the arena's size at which to bail out */
    struct value result;

    /* For a pipeline. The current record is the one before `taken`. */
    struct batch input;
    size_t taken;
    uint64_t origin;
    struct value *outputs; /* room for MOST_OUTPUTS, as in origins */
    uint64_t *origins;
    size_t emitted;
    size_t earlier; /* how many of the outputs are from before the current record */
};

enum outcome machine_run(struct machine *machine);
