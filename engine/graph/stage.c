#include "graph/stage.h"

#include <inttypes.h>

struct visit {
    struct part part;
    enum step_kind kind;
    struct part_run pieces; /* if it is read from those */
    uint64_t next_input, input_count;
};

struct builder {
    struct stage *stage;
    struct stage_rule *rule;
    VECTOR(struct visit) path;
    VECTOR(size_t) finished; /* the nodes of the inputs visited so far, for each part on the path */
    struct map numbers;      /* of nodes, plus one, by part */
};

/* What is stored is stored by pieces. */
static enum supply choose(struct stage_rule *rule, struct part part, bool is_root) {
    if (!is_root && rule->is_stored(part))
        return part_pieces(part).step == part.step ? SUPPLY_STORED : SUPPLY_BY_PIECES;
    return rule->choose ? rule->choose(rule, part) : SUPPLY_COMPUTED;
}

static struct visit visit_of(struct part part, enum supply supply) {
    if (supply == SUPPLY_STORED)
        return (struct visit){part, STEP_STORED, {0}, 0, 0};
    if (supply == SUPPLY_BY_PIECES) {
        struct part_run pieces = part_pieces(part);

        return (struct visit){part, STEP_COALESCE, pieces, 0, pieces.count};
    }

    uint64_t inputs = part_input_count(part);
    bool is_run = inputs && part.step->kind == STEP_FILES && part.partition != PART_ALL;
    return (struct visit){part, is_run ? STEP_COALESCE : part.step->kind, {0}, 0, inputs};
}

static struct part next_input(struct visit *visit) {
    uint64_t index = visit->next_input++;

    return visit->pieces.step ? (struct part){visit->pieces.step, visit->pieces.first + index}
                              : part_input(visit->part, index);
}

static void enter(struct builder *builder, struct part part) {
    size_t known = map_get_number(&builder->numbers, part_address(part));
    bool is_root = !builder->path.count;

    if (known)
        vector_push(&builder->finished, known - 1);
    else
        vector_push(&builder->path, visit_of(part, choose(builder->rule, part, is_root)));
}

static void leave(struct builder *builder) {
    struct stage *stage = builder->stage;
    struct visit visit = vector_pop(&builder->path);

    vector_push(&stage->nodes, (struct stage_node){visit.part, visit.kind, stage->stored_count,
                                                   stage->edges.count, visit.input_count});
    stage->stored_count += visit.kind == STEP_STORED;

    builder->finished.count -= visit.input_count;
    for (size_t i = 0; i < visit.input_count; i++)
        vector_push(&stage->edges, builder->finished.items[builder->finished.count + i]);
    vector_push(&builder->finished, stage->nodes.count - 1);
    map_put_number(&builder->numbers, part_address(visit.part), stage->nodes.count);
}

bool stage_init(struct stage *stage, struct part root, struct stage_rule *rule,
                struct error *error) {
    struct builder builder = {.stage = stage, .rule = rule};
    bool fits = true;

    *stage = (struct stage){0};
    enter(&builder, root);
    while (fits && builder.path.count) {
        struct visit *top = &vector_last(&builder.path);

        if (top->input_count > STEP_MOST_INPUTS || stage->nodes.count > 2 * STEP_MOST_INPUTS) {
            fits = error_set(error, EIO, "%s draws on more than %" PRIu64 " partitions at once",
                             step_title(top->part.step), STEP_MOST_INPUTS);
        } else if (top->next_input < top->input_count) {
            enter(&builder, next_input(top));
        } else {
            leave(&builder);
        }
    }

    vector_release(&builder.path);
    vector_release(&builder.finished);
    map_release(&builder.numbers, NULL);
    return fits;
}

bool *stage_find_beneath(const struct stage *stage, size_t node) {
    bool *beneath = memory_new(stage->nodes.count, sizeof *beneath);

    beneath[node] = true;
    for (size_t number = node + 1; number--;) {
        const struct stage_node *above = &stage->nodes.items[number];

        for (size_t i = 0; beneath[number] && i < above->edge_count; i++)
            beneath[stage->edges.items[above->first_edge + i]] = true;
    }
    return beneath;
}

void stage_release(struct stage *stage) {
    vector_release(&stage->nodes);
    vector_release(&stage->edges);
}
