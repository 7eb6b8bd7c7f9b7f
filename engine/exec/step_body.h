/* Steps' bodies and the kernels made from them, which a worker keeps from task to task. */
#pragma once

#include "base/digest.h"
#include "base/protocol.h"
#include "native/vm/binding.h"
#include "native/vm/kernel.h"

enum {
    BODY_MOST_FUNCTIONS = 2
};

struct body {
    struct digest digest;
    struct buffer bytes;

    size_t function_count; /* 0 for a render */
    struct body_function {
        struct slice pickle;
        struct slice form;   /* empty unless it is to run natively */
        struct slice shared; /* the digests of earlier steps' bodies, whose functions it has too */
        struct kernel *kernel;
        struct binding *spare; /* see function.h */
        bool has_lost;         /* to CPython, which this worker's later tasks then use */
    } functions[BODY_MOST_FUNCTIONS];
};

/* Fetches a body at first need. The zero digest gives an empty one. */
struct body *body_find(struct digest digest, enum step_kind kind, bool native, struct error *error);

/* The bytes of all that have been fetched. */
size_t bodies_size(void);

/* The kernel of one lowered function. */
struct kernel *body_kernel(struct body *body, size_t function, struct error *error);

/* A kernel for a run of steps, which `key` stands for. */
struct kernel *body_fused_kernel(struct digest key, const struct slice *forms, size_t count,
                                 bool adopts, struct error *error);
