/* What one task computes: a part, and all the parts beneath it as far as inputs and stored steps.
 */
#pragma once

#include "graph/part.h"

struct stage_node {
    struct part part;
    /* Its step's, or STEP_STORED for another task's output, or STEP_COALESCE for a run of pieces.
     */
    enum step_kind kind;
    size_t stored_index; /* how many stored nodes precede it */
    size_t first_edge, edge_count;
};

/* Whether the task itself does what the node's step does. */
static inline bool stage_node_runs(const struct stage_node *node) {
    return node->kind == node->part.step->kind;
}

struct stage {
    VECTOR(struct stage_node) nodes; /* each after its inputs; the root is last */
    VECTOR(size_t) edges;            /* node numbers */
    size_t stored_count;
};

/* Whether a part is another task's output. */
typedef bool stage_boundary(struct part part);

/* Fails only if the stage draws on more than STEP_MOST_INPUTS partitions. Release it either way. */
bool stage_init(struct stage *stage, struct part root, stage_boundary *is_stored,
                struct error *error);
void stage_release(struct stage *stage);
