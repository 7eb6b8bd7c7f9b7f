/* Steps' bodies and the kernels made from them, which a worker keeps from task to task. */
#pragma once

#include "base/digest.h"
#include "native/kernel.h"

enum {
    BODY_MOST_FUNCTIONS = 2
};

struct body {
    struct digest digest;
    struct buffer bytes;

    size_t function_count; /* 0 for a render */
    struct body_function {
        struct slice pickle;
        struct slice form; /* empty unless it is to run natively */
        struct kernel *kernel;
    } functions[BODY_MOST_FUNCTIONS];
};

/* Fetches a body at first need. The zero digest gives an empty one. */
struct body *body_find(struct digest digest, enum step_kind kind, bool native, struct error *error);

/* One function's kernel; NULL if it has to run in CPython. */
struct kernel *body_kernel(struct body *body, size_t function);

/* A kernel for a run of steps, which `key` stands for; NULL if they have to run in CPython. */
struct kernel *body_fused_kernel(struct digest key, const struct kernel_step *steps, size_t count);
