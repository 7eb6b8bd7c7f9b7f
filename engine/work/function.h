/* A user's function as a task has it: lowered and bound to its objects, or else for CPython. */
#pragma once

#include "native/binding.h"
#include "native/kernel.h"

struct function {
    struct slice pickle;
    bool lowered;          /* and not yet found to be better off in CPython */
    bool changes;          /* STEP_CHANGES */
    struct kernel *kernel; /* if it is lowered, and is called one value at a time */

    /* A later step's function that shares state with it, and has it in its own pickle. */
    struct function *sharer;
    size_t place; /* there */

    /* Where its body keeps a binding that the next task can have. NULL if it may not. */
    struct binding **spare;

    /* Loaded at first need. Each task starts from the state that was pickled. */
    struct object *object, *bundle;
    struct binding *binding;
    struct kernel_caller *caller;
    bool in_python;
    uint64_t python_records; /* that CPython ran it on */
};

/* Loads it for the machine. If a worker's modules belie its form, it is then no longer lowered. */
bool function_bind(struct function *function, struct error *error);

/* Gives the Python function, borrowed, for CPython to run from now on. */
struct object *function_load(struct function *function, struct error *error);

bool function_call(struct function *function, const struct value *arguments, size_t count,
                   struct arena *arena, struct value *result, struct error *error);

void function_unload(struct function *function);
