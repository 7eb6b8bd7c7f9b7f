/*
 * States that stay in the machine from call to call, for a reducer that changes them in place. A
 * merge then costs what it changes, where a state that left the machine would be copied whole.
 */
#pragma once

#include "base/vector.h"
#include "native/vm/kernel.h"

/* Zeroed, it holds none. */
struct kernel_states {
    struct arena arena;
    VECTOR(struct value) values; /* by number */
    size_t limit;                /* the arena's size at which to collect its garbage */
};

/* Whether it is a function that may change its arguments. */
bool kernel_changes_arguments(const struct kernel *kernel);

/* Adds a copy of a value, and gives its number. */
size_t kernel_states_add(struct kernel_states *states, struct value value);

/* Starts to fetch these states, so that the waits for them overlap. */
void kernel_states_expect(const struct kernel_states *states, const size_t *numbers, size_t count);

/* Replaces a state with function(state, *arguments), or function(*arguments) unless `with_state`.
 */
bool kernel_states_call(struct kernel_states *states, size_t number, bool with_state,
                        struct kernel_caller *caller, const struct value *arguments, size_t count,
                        struct error *error);

/* A state without private kinds. It may point into the arena, and into the states until they
 * change. */
bool kernel_states_get(struct kernel_states *states, size_t number, struct arena *arena,
                       struct value *value, struct error *error);

void kernel_states_release(struct kernel_states *states);
