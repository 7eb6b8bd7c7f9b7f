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

/* Whether a form yields many records that can pass to another kernel at no cost. The steps after it
 * are then better off in one, where those records run side by side. */
bool kernel_form_fans_out(struct slice form);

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

struct reducer_shape {
    size_t fields;
    enum reducer_operation operations[8];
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

struct kernel_options {
    struct binding *const *bindings; /* one for each step, which must outlive the stream */
    uint64_t partition;
    bool changed_later;  /* a step that follows may change its records, or what they came from */
    bool keeps_identity; /* its lists, dicts and instances leave as objects, and not as copies */
    bool externals_are_fixed; /* no step of the task can change them */

    /* Where the steps from `first` on are mostly call-outs, this runs all of them on the rest of
     * the input, with those in CPython. */
    struct stream *(*replan)(void *context, struct stream *input, size_t first,
                             struct error *error);
    void *context;
};

/* Runs a pipeline kernel over a stream, keeping order and origins. */
struct stream *kernel_stream(struct kernel *kernel, struct stream *input,
                             struct kernel_options options);

/* If it is such a stream, stops it from computing more than `count` records. */
void kernel_stream_limit(struct stream *stream, uint64_t count);
