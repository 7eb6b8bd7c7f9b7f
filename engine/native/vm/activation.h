/* What calls of a kernel and streams over one both do with their machine. */
#pragma once

#include "native/vm/machine.h"

struct kernel {
    struct program program;
};

/* A machine at the program's entry, with registers of its own. */
struct activation {
    struct machine machine;
    struct value *initial; /* the registers before any instruction */
    size_t register_count;
    uint64_t next_review; /* in call-outs */
};

struct kernel_caller {
    struct activation activation;
    struct binding *binding;
};

void activation_init(struct activation *activation, const struct kernel *kernel,
                     struct binding *const *bindings);

void activation_release(struct activation *activation);

/* Moves the numbers of records that the steps have had to their bindings. Releasing does it too. */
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
