/* What calls of a kernel and streams over one both do with their machine. */
#pragma once

#include "native/vm/machine.h"

struct kernel {
    struct program program;
};

/* A machine at the program's entry, with registers of its own. */
struct run {
    struct machine machine;
    struct value *initial; /* the registers before any instruction */
    size_t register_count;
    uint64_t next_review; /* in call-outs */
};

struct kernel_caller {
    struct run run;
    struct binding *binding;
};

void run_init(struct run *run, const struct kernel *kernel, struct binding *const *bindings);

void run_release(struct run *run);

/* Moves the numbers of records that the steps have had to their bindings. Releasing does it too. */
void run_count_records(struct run *run);

/* Leaves no register pointing into an arena that is reset, which would mislead the collector. */
static inline void run_clear_registers(struct run *run) {
    memcpy(run->machine.registers, run->initial, run->register_count * sizeof *run->initial);
}

/* Moves all that the registers and `roots` hold into the empty arena `to`, which it then uses. */
void run_collect(struct run *run, struct arena *to, struct value *roots, size_t root_count);

/* The same within its own arena. */
void run_collect_in_place(struct run *run, struct value *roots, size_t root_count);

/* Whether, from `*first` on, the steps would be faster in CPython. It goes by counts alone. */
bool run_is_slow(struct run *run, size_t *first);
