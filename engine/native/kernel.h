/*
 * The native machine: runs users' functions, lowered by rddfs.compiler, on values. It gives exactly
 * Python's answer or bails out, and then the caller runs the real function on the same input.
 */
#pragma once

#include "base/protocol.h"
#include "record/stream.h"

/* Compiled code, which a worker keeps from task to task. */
struct kernel;

/* One function, from the native form in a step's body. */
struct kernel *kernel_new_function(struct slice form, struct error *error);

/* A run of steps from STEP_MAP to STEP_FLAT_MAP_VALUES, fused. */
struct kernel_step {
    enum step_kind kind;
    struct slice form;
};

struct kernel *kernel_new_pipeline(const struct kernel_step *steps, size_t count,
                                   struct error *error);
void kernel_free(struct kernel *kernel);

/* Calls a function kernel; false means that it bailed out. Never changes its arguments. The result
 * may point into them, the arena and the kernel's constants. */
bool kernel_call(struct kernel *kernel, const struct value *arguments, struct arena *arena,
                 struct value *result);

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

/* Gives what the pipeline's steps make of one record in CPython. */
struct kernel_fallback {
    struct stream *(*open)(void *context, struct value record, struct error *error);
    void *context;
};

/* Runs a pipeline kernel over a stream, keeping order and origins across bail-outs. */
struct stream *kernel_stream(struct kernel *kernel, struct stream *input,
                             struct kernel_fallback fallback);
