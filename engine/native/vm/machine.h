/* The interpreter: one run of a program, which can pause and go on. */
#pragma once

#include "native/vm/binding.h"
#include "native/vm/program.h"

enum {
    MOST_OUTPUTS = 4 * BATCH_RECORDS,
    /* The machine takes no further record into an arena that has grown past this. */
    BATCH_MEMORY = 4 << 20
};

enum outcome {
    OUTCOME_RETURNED, /* a function's value is in `result`, or a partition function has ended */
    OUTCOME_PAUSED,   /* it needs its outputs taken, or more input */
    OUTCOME_FULL,     /* it needs its outputs taken, and then its garbage collected */
    OUTCOME_FAILED    /* callout_blame() says why */
};

struct machine {
    struct instruction *at; /* where to start, and after a pause where to go on */
    struct value *registers;
    struct arena *arena;
    size_t memory_limit; /* the arena's size at which it is full */
    struct value result;
    bool keeps_identity;  /* what leaves it is the very objects, and no copy of them */
    bool keeps_externals; /* the same, for those outside the function */

    bool keeps_result; /* a function's stays in the machine, as it is */

    const struct program *program;
    struct binding *const *bindings; /* one for each step */
    struct value failure;            /* the latest: an exception, or a BAIL */
    const struct site *raised_at;
    struct error *error;
    bool broken; /* `error` has been set */

    /* For a pipeline. The current record is the one before `taken`. */
    struct batch input;
    size_t taken;
    bool input_ended;
    uint64_t origin;
    struct value *outputs; /* room for MOST_OUTPUTS, as in origins */
    uint64_t *origins;
    size_t emitted, most_emitted;
    bool emitted_objects;
    bool urgent; /* no output should wait for a call-out */
    long tick;   /* batching_tick() when the outputs were last taken */

    int64_t python_time;    /* in call-outs, until activation_count_records() takes it */
    uint64_t python_record; /* the latest to need a fallback, counting from 1 */
};

bool machine_must_adopt(unsigned flags, struct value value);

/* A record or an argument, as a program with these flags needs it. */
HOT struct value machine_admit(unsigned flags, const struct value *given, struct arena *arena) {
    struct value value = value_load(given);

    if (value.kind == VALUE_STR || value.kind == VALUE_INT)
        return value;
    return (flags & FORM_CHANGES) || ((flags & FORM_ADOPTS) && machine_must_adopt(flags, value))
               ? cell_adopt(value, arena)
               : value;
}

/* The same for one field of a record. */
HOT struct value machine_admit_field(unsigned flags, const struct value *given,
                                     struct arena *arena) {
    return machine_admit(flags & FORM_REPEATS_PARTS ? flags | FORM_REPEATS_WHOLE : flags, given,
                         arena);
}

/* A record or an argument, as any program needs it where it can come to a call-out, which no lane
 * does. */
HOT struct value machine_shield(struct value value, struct arena *arena) {
    return is_plain(value) || !cell_hides_code(value) ? value : cell_adopt(value, arena);
}

/* The terms on which a value may leave it as a copy. */
static inline struct export machine_export(const struct machine *machine) {
    return (struct export){.arena = machine->arena,
                           .keeps_externals = machine->keeps_externals,
                           .keeps_cells = machine->keeps_identity,
                           .reuses_cells = machine->program->flags & FORM_REUSES};
}

enum outcome machine_run(struct machine *machine);

static inline struct value *machine_register(struct value *registers, uint32_t offset) {
    return (struct value *)((char *)registers + offset);
}
