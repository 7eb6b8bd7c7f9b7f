#include "native/scan/data_flow.h"

size_t flow_operands(const struct row_plan *plan, const struct instruction *at, uint32_t *offsets) {
    const uint32_t fixed[] = {at->a, at->b, at->c};
    size_t count = 0;

    /* A lane never calls out. It is dropped, and its record starts again. */
    if (at->opcode == OP_CALL_OUT || (at->opcode == OP_EMIT && plan->only_counts))
        return 0;
    for (; at->opcode == OP_CALL && count < at->count; count++)
        offsets[count] = at->operands[count].offset;
    for (size_t i = 0; at->opcode != OP_CALL && i < COUNT_OF(fixed); i++)
        if (fixed[i])
            offsets[count++] = fixed[i];
    return count;
}

bool flow_makes_tuple(const struct instruction *at) {
    return at->opcode == OP_PAIR || at->opcode == OP_EMIT_PAIR ||
           (at->opcode == OP_CALL && strcmp(at->primitive->name, "build_tuple") == 0);
}

static bool reads(const struct row_plan *plan, const struct instruction *at, uint32_t offset) {
    uint32_t offsets[MOST_OPERANDS];

    for (size_t count = flow_operands(plan, at, offsets); count--;)
        if (offsets[count] == offset)
            return true;
    return false;
}

struct search {
    bool *seen; /* by place */
    VECTOR(const struct instruction *) pending;
};

static void visit(struct search *search, const struct instruction *at) {
    if (!at || at->opcode == OP_RECORD || search->seen[at->place])
        return;
    search->seen[at->place] = true;
    vector_push(&search->pending, at);
}

bool flow_is_live(struct row_plan *plan, const struct instruction *from, uint32_t offset) {
    const struct program *program = plan->program;
    struct search search = {memory_new(program->order.count, sizeof *search.seen)};
    bool is_live = false;

    visit(&search, from);
    while (!is_live && search.pending.count) {
        const struct instruction *at = vector_pop(&search.pending);

        is_live = reads(plan, at, offset);
        if (at->opcode != OP_CALL_OUT && at->out != offset)
            visit(&search, at->next);
        if (opcode_is_test(at->opcode))
            visit(&search, at->other);
        visit(&search, at->fail);
        for (size_t i = 0; at->opcode == OP_RESUME && i < program->order.count; i++)
            if (program->order.items[i]->opcode == OP_SUSPEND)
                visit(&search, program->order.items[i]->other);
    }
    free(search.seen);
    vector_release(&search.pending);
    return is_live;
}
