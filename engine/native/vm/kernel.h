/*
 * The native machine: runs users' functions, lowered by rddfs.compiler, on values. It gives exactly
 * Python's answer, since CPython does each operation that the machine is not sure of.
 */
#pragma once

#include "record/stream.h"

/* Compiled code, which a worker keeps from task to task. */
struct kernel;
struct binding;

/* One function that is called, from the native form in a step's body. */
struct kernel *kernel_new_function(struct slice form, struct error *error);

/* A run of narrow steps, fused. The first may be a function of a partition instead. If it `adopts`,
 * the parts of its records have identities even if its own steps never change them. */
struct kernel *kernel_new_pipeline(const struct slice *forms, size_t count, bool adopts,
                                   struct error *error);
void kernel_free(struct kernel *kernel);

/* Whether a form may change what it has yielded. */
bool kernel_form_reuses(struct slice form);

/*
 * Whether a function of two arguments is one of the commonest reducers, however it was spelt, so
 * that a table can update its states in place. For scalars `fields` is 0 and operations[0] holds.
 * Otherwise it returns a tuple of `fields` items, the ith made of the ith items of its arguments.
 * Each operation is exactly the Python beside it, ties and NaN included.
 */
enum reducer_operation {
    REDUCER_ADD,      /* a + b */
    REDUCER_MAX,      /* b if b > a else a, which is max(a, b) */
    REDUCER_MIN,      /* b if b < a else a */
    REDUCER_MAX_LAST, /* a if a > b else b */
    REDUCER_MIN_LAST, /* a if a < b else b */
    REDUCER_FIRST,    /* a */
    REDUCER_LAST      /* b */
};

/* What takes the place of b, in a function such as (a[0] + value, a[1] + 1). */
enum reducer_source {
    REDUCER_ALIKE, /* nothing: the second argument is made like the first */
    REDUCER_WHOLE, /* all of the second argument */
    REDUCER_ONE
};

struct reducer_shape {
    size_t fields;
    enum reducer_operation operations[8];
    enum reducer_source sources[8];
    bool is_uneven; /* some source is not REDUCER_ALIKE */
};

bool kernel_reducer_shape(const struct kernel *kernel, struct reducer_shape *shape);

/* A function kernel with its binding, which must outlive it. */
struct kernel_caller;

struct kernel_caller *kernel_caller_new(struct kernel *kernel, struct binding *binding);
void kernel_caller_free(struct kernel_caller *caller);

/* Never changes a native argument. The result may point into them, the arena and the binding. */
bool kernel_call(struct kernel_caller *caller, const struct value *arguments, size_t count,
                 struct arena *arena, struct value *result, struct error *error);

/* Whether the calls so far show that CPython would be faster. */
bool kernel_caller_is_slow(struct kernel_caller *caller);

/* For a trial of the next call against CPython's (handover.h). The last says if it has lost. */
bool kernel_wants_trial(const struct kernel_caller *caller);
bool kernel_can_rehearse(const struct kernel *kernel, const struct value *values, size_t count,
                         bool called_out);
bool kernel_score_trial(struct kernel *kernel, int64_t native_time, int64_t python_time);

/* Why a pipeline is to be planned again, and from which step on. */
struct verdict {
    enum {
        VERDICT_CALLS_OUT, /* those steps are mostly call-outs */
        VERDICT_LOST,      /* they were slower than CPython */
        VERDICT_FANS_OUT   /* they get many records for each that the step before them gets */
    } kind;
    size_t first;
};

struct kernel_options {
    struct binding *const *bindings; /* one for each step, which must outlive the stream */
    uint64_t partition;
    bool one_at_a_time;       /* it does nothing for a record until that is asked for */
    bool keeps_externals;     /* those leave as objects, and not as copies */
    bool keeps_identity;      /* and so do all its lists, dicts and instances */
    bool externals_are_fixed; /* no step of the task can change them */
    bool fans_out;            /* too far for lockstep */
    bool ramps;               /* its input's batches are large from the first */
    size_t last_cut;          /* the last step that could start a kernel of its own, or 0 */

    /* Runs all the steps on the rest of the input. A function of a partition cannot be left, so
     * that is called only at its end, with no input, for the sake of later tasks. */
    struct stream *(*replan)(void *context, struct stream *input, struct verdict verdict,
                             struct error *error);

    /* Whether CPython does these records within that time. Nothing comes of it. */
    bool (*rehearse)(void *context, const struct batch *records, int64_t time);
    void *context;
};

/* Runs a pipeline kernel over a stream, keeping order and origins. */
struct stream *kernel_stream(struct kernel *kernel, struct stream *input,
                             struct kernel_options options);

/* If it is such a stream, stops it from computing more than `count` records. */
void kernel_stream_limit(struct stream *stream, uint64_t count);
