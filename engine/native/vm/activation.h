/* What calls of a kernel and streams over one both do with their machine. */
#pragma once

#include "native/vm/machine.h"

/* How a kernel has fared against CPython in this worker: see handover.h. */
struct contest {
    int64_t time, next_trial; /* that it has run for */
    unsigned losses;          /* in a row */
};

struct kernel {
    struct program program;
    struct contest contest;
    size_t refused_tallies; /* see scan.h */
};

/* A machine at the program's entry, with registers of its own. */
struct activation {
    struct machine machine;
    struct value *initial; /* the registers before any instruction */
    size_t register_count;
    uint64_t next_review; /* in call-outs */
    int64_t time;         /* that it has run for, until activation_count_records() takes it */
};

struct kernel_caller {
    struct activation activation;
    struct binding *binding;
    struct contest *contest;
    uint64_t calls;
    bool is_sluggish; /* the latest call that was timed took long */
};

/* Runs a function that is called, and times some of the calls. */
enum outcome activation_call(struct kernel_caller *caller);

void activation_init(struct activation *activation, const struct kernel *kernel,
                     struct binding *const *bindings);

void activation_release(struct activation *activation);

/* Moves the steps' numbers of records and times to their bindings. Releasing does it too. */
void activation_count_records(struct activation *activation);

/* Leaves no register pointing into an arena that is reset, which would mislead the collector. */
static inline void activation_clear_registers(struct activation *activation) {
    memcpy(activation->machine.registers, activation->initial,
           activation->register_count * sizeof *activation->initial);
}

/* Moves all that the registers and `roots` hold into the empty arena `to`, which it then uses. */
void activation_collect(struct activation *activation, struct arena *to, struct value *roots,
                        size_t root_count);

/* The same within its own arena. */
void activation_collect_in_place(struct activation *activation, struct value *roots,
                                 size_t root_count);

/* Whether, from `*first` on, the steps would be faster in CPython. It goes by counts alone. */
bool activation_is_slow(struct activation *activation, size_t *first);
