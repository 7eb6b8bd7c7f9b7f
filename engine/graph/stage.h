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

enum supply {
    SUPPLY_COMPUTED,
    SUPPLY_STORED,
    SUPPLY_BY_PIECES /* each of which is asked about in turn */
};

/* Where a stage ends. */
struct stage_rule {
    stage_boundary *is_stored;

    /* Asked once of each other part, and of the root. May be NULL. */
    enum supply (*choose)(struct stage_rule *rule, struct part part);
};

/* Fails only if the stage draws on more than STEP_MOST_INPUTS partitions. Release it either way. */
bool stage_init(struct stage *stage, struct part root, struct stage_rule *rule,
                struct error *error);

/* Marks a node and all beneath it, in an array of one for each node, for free(). */
bool *stage_find_beneath(const struct stage *stage, size_t node);
void stage_release(struct stage *stage);
