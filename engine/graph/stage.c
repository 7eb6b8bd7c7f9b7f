#include "graph/stage.h"

#include <inttypes.h>

struct visit {
    struct part part;
    bool stored;
    uint64_t next_input, input_count;
};

struct builder {
    struct stage *stage;
    VECTOR(struct visit) path;
    VECTOR(size_t) finished; /* the nodes of the inputs visited so far, for each part on the path */
    struct map numbers;      /* of nodes, plus one, by part */
};

static void enter(struct builder *builder, struct part part, bool stored) {
    size_t known = map_get_number(&builder->numbers, part_address(part));

    if (known)
        vector_push(&builder->finished, known - 1);
    else
        vector_push(&builder->path,
                    (struct visit){part, stored, 0, stored ? 0 : part_input_count(part)});
}

static void leave(struct builder *builder) {
    struct stage *stage = builder->stage;
    struct visit visit = vector_pop(&builder->path);

    vector_push(&stage->nodes, (struct stage_node){visit.part, visit.stored, stage->stored_count,
                                                   stage->edges.count, visit.input_count});
    stage->stored_count += visit.stored;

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
            struct part input = part_input(top->part, top->next_input++);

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
