/* Runs of steps from STEP_MAP to STEP_FLAT_MAP_VALUES, shared out between kernels and CPython. */
#pragma once

#include "exec/worker_task.h"

static inline bool node_is_narrow(const struct node *node) {
    return node->kind >= STEP_MAP && node->kind <= STEP_FLAT_MAP_VALUES;
}

/* Applies the steps in order. The array must last as long as the task. */
struct stream *narrow_stream(struct stream *input, struct node *const *steps, size_t count,
                             struct error *error);
