/* A user's function as a task has it: lowered and bound to its objects, or else for CPython. */
#pragma once

#include "native/vm/binding.h"
#include "native/vm/kernel.h"

struct function {
    struct slice pickle;
    bool lowered;          /* and not yet found to be better off in CPython */
    bool *has_lost;        /* where its body keeps that verdict for later tasks */
    bool fans_out;         /* the steps after it are better off in a kernel of their own */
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

    struct binding_counts counts; /* the machine's, once its binding has given them up */
    uint64_t python_records;      /* that CPython ran it on */
    const char *obstacle;         /* why, if it was lowered */
    struct buffer reason;         /* of its busiest site */
    int64_t reason_weight;        /* the time that went on it */
};

/* Loads it for the machine. If a worker's modules belie its form, it is then no longer lowered. */
bool function_bind(struct function *function, struct error *error);

/* Gives the Python function, borrowed, for CPython to run from now on. */
struct object *function_load(struct function *function, struct error *error);

/* Leaves it to CPython for the rest of the task, or `for_good`. */
void function_hand_over(struct function *function, bool for_good);

/* Whatever functions add to accumulators and counters between these two is taken back. */
void function_begin_rehearsal(void);
void function_end_rehearsal(void);

/* Gets ready for a call, which is the machine's if it is then still lowered. */
bool function_prepare(struct function *function, struct error *error);

bool function_call(struct function *function, const struct value *arguments, size_t count,
                   struct arena *arena, struct value *result, struct error *error);

/* Lets go of its objects. Releasing does that too. */
void function_unload(struct function *function);
void function_release(struct function *function);

/* Appends its fields of MESSAGE_PROFILE, once it is no longer called. */
void function_put_profile(struct function *function, struct buffer *out);
