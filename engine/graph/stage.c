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
    VECTOR(struct visit) path;
    VECTOR(size_t) finished; /* the nodes of the inputs visited so far, for each part on the path */
    struct map numbers;      /* of nodes, plus one, by part */
};

/* What is stored is stored by pieces. */
static struct visit visit_of(struct part part, bool stored) {
    if (stored) {
        struct part_run pieces = part_pieces(part);

        return pieces.step == part.step
                   ? (struct visit){part, STEP_STORED, {0}, 0, 0}
                   : (struct visit){part, STEP_COALESCE, pieces, 0, pieces.count};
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

static void enter(struct builder *builder, struct part part, bool stored) {
    size_t known = map_get_number(&builder->numbers, part_address(part));

    if (known)
        vector_push(&builder->finished, known - 1);
    else
        vector_push(&builder->path, visit_of(part, stored));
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

bool stage_init(struct stage *stage, struct part root, stage_boundary *is_stored,
                struct error *error) {
    struct builder builder = {.stage = stage};
    bool fits = true;

    *stage = (struct stage){0};
    enter(&builder, root, false);
    while (fits && builder.path.count) {
        struct visit *top = &vector_last(&builder.path);

        if (top->input_count > STEP_MOST_INPUTS || stage->nodes.count > 2 * STEP_MOST_INPUTS) {
            fits = error_set(error, EIO, "%s draws on more than %" PRIu64 " partitions at once",
                             step_title(top->part.step), STEP_MOST_INPUTS);
        } else if (top->next_input < top->input_count) {
            struct part input = next_input(top);

            enter(&builder, input, is_stored(input));
        } else {
            leave(&builder);
        }
    }

    vector_release(&builder.path);
    vector_release(&builder.finished);
    map_release(&builder.numbers, NULL);
    return fits;
}

void stage_release(struct stage *stage) {
    vector_release(&stage->nodes);
    vector_release(&stage->edges);
}
