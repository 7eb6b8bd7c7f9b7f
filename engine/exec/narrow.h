/* Runs of steps that take records as they come: fused where they are lowered, else in CPython. */
#pragma once

#include "exec/worker_task.h"

static inline bool node_is_narrow(const struct node *node) {
    return node->kind >= STEP_MAP && node->kind <= STEP_FLAT_MAP_VALUES;
}

/* Works out, before any step is opened, how closely the task's steps must follow each other. */
void narrow_prepare(const struct task *task);

/*
 * The records of `steps`, of which the first reads `input`, which may be NULL after an error. That
 * step may also be a function of a partition, if it is bound and lowered.
 */
struct stream *narrow_stream(struct stream *input, struct node *const *steps, size_t count,
                             struct error *error);
