#include "native/scan/row_plan.h"

#include "native/vm/opcodes.h"

void *row_plan_allocate(struct row_plan *plan, size_t count, size_t size) {
    return memset(arena_allocate(&plan->arena, count * size), 0, count * size);
}

void row_plan_start(struct row_plan *plan, struct chunk *chunk) {
    static const uint32_t no_bytes[2];

    arena_reset(&plan->arena);
    plan->chunk = chunk;
    plan->uses = row_plan_allocate(plan, plan->program->order.count, sizeof(struct row_use *));
    plan->missing = row_plan_allocate(plan, 1, sizeof *plan->missing);
    *plan->missing = (struct column){.chunk = chunk,
                                     .number = chunk->column_count,
                                     .odd_count = 1,
                                     .is_loaded = true,
                                     .odd = {no_bytes, ""}};
}

void row_plan_release(struct row_plan *plan) {
    arena_release(&plan->arena);
    arena_release(&plan->scratch);
    lanes_free(plan->spare);
}

struct value row_plan_constant(const struct row_plan *plan, uint32_t offset) {
    return *machine_register(plan->externals_are_fixed ? plan->activation->initial
                                                       : plan->program->registers.items,
                             offset);
}

uint32_t row_plan_step_bit(const struct row_plan *plan, const struct instruction *at) {
    for (size_t step = 0; step < plan->program->steps.count; step++)
        if (plan->program->steps.items[step].counter == at)
            return UINT32_C(1) << step;
    return 0;
}

/* A usual value whose fields are their own numbers, so that the real operations can say which
 * field they take. */
static struct value make_probe(struct row_plan *plan, const struct column *column) {
    struct value probe = column->model;

    probe.size = column->field_count;
    probe.items = items_new(item_count(probe), &plan->arena);
    for (size_t i = 0; i < probe.size; i++) {
        if (probe.kind == VALUE_DICT)
            probe.items[2 * i] = column->keys[i];
        *column_item(probe, i) = value_int((int64_t)i);
    }
    return probe;
}

static void need_field(struct row_plan *plan, struct row_use *use, struct value number) {
    if (number.kind != VALUE_INT)
        return;
    use->need = ROW_FIELD;
    use->field = number.integer < 0 ? plan->missing : &use->column->fields[number.integer];
}

static void need_answer(struct row_use *use, enum row_need need, struct value answer) {
    use->need = is_bail(answer) ? ROW_BUILT : need;
    use->answer = answer;
}

/* These look at nothing but the type of their first argument. */
static struct value call_on_type(const struct row_plan *plan, const struct instruction *at,
                                 struct value probe) {
    struct value arguments[] = {
        probe, at->count > 1 ? row_plan_constant(plan, at->operands[1].offset) : NONE};
    const char *name = at->primitive->name;

    if ((strcmp(name, "has_type") != 0 && strcmp(name, "not_none") != 0) || is_bail(arguments[1]))
        return BAIL;
    return at->primitive->run(&(struct call){arguments, at->count, at->primitive->variant, NULL});
}

static void examine_dict(struct row_plan *plan, struct row_use *use, struct value probe,
                         struct value key) {
    enum opcode opcode = use->at->opcode;

    if ((opcode == OP_ITEM || opcode == OP_GET || opcode == OP_CONTAINS) && key.kind == VALUE_STR)
        need_field(plan, use, mapping_get(probe, key, value_int(-1)));
}

static void examine_sequence(struct row_plan *plan, struct row_use *use, struct value probe,
                             struct value b) {
    const struct instruction *at = use->at;
    bool has_length = probe.kind == VALUE_LIST || value_is_tuple(probe);
    uint32_t cache = 0;

    if (at->opcode == OP_INDEX)
        need_field(plan, use, item_at(probe, at->count));
    else if (at->opcode == OP_ITEM && (b.kind == VALUE_INT || b.kind == VALUE_STR))
        need_field(plan, use, item(probe, b, &cache));
    else if (at->opcode == OP_FIELD && b.kind == VALUE_STR)
        need_field(plan, use, instance_field(probe, b, &cache));
    else if (at->opcode == OP_LENGTH && has_length)
        need_answer(use, ROW_GIVES, value_int(probe.size));
    else if (at->opcode == OP_UNPACK && has_length && b.kind == VALUE_INT &&
             b.integer == probe.size)
        use->need = ROW_COPIED;
}

static void examine(struct row_plan *plan, struct row_use *use) {
    const struct instruction *at = use->at;
    struct value probe = make_probe(plan, use->column);
    struct value b = row_plan_constant(plan, at->b), c = row_plan_constant(plan, at->c);
    uint32_t cache = 0;

    if (at->opcode == OP_MOVE || at->opcode == OP_ADOPT)
        use->need = ROW_COPIED;
    else if (at->opcode == OP_IS_NONE || at->opcode == OP_BOUND)
        need_answer(use, ROW_TESTED, value_bool(at->opcode == OP_BOUND));
    else if (at->opcode == OP_TRUE && (probe.kind != VALUE_INSTANCE || value_is_tuple(probe)))
        need_answer(use, ROW_TESTED, value_answer(truth(probe)));
    else if (at->opcode == OP_IS_CLASS && !is_bail(b) && !is_bail(c))
        need_answer(use, ROW_TESTED, value_bool(instance_is_class(probe, b.integer, c, &cache)));
    else if (at->opcode == OP_CALL)
        need_answer(use, ROW_GIVES, call_on_type(plan, at, probe));
    else if (probe.kind == VALUE_DICT)
        examine_dict(plan, use, probe, b);
    else
        examine_sequence(plan, use, probe, b);
}

struct row_use *row_plan_use(struct row_plan *plan, struct instruction *at, struct column *column) {
    struct row_use *use = plan->uses[at->place];

    ASSERT(column->coding == CODING_FIELDS && plan->program->order.items[at->place] == at);
    while (use && use->column != column)
        use = use->other;
    if (use)
        return use;

    use = row_plan_allocate(plan, 1, sizeof *use);
    *use = (struct row_use){at, column, .other = plan->uses[at->place]};
    plan->uses[at->place] = use;
    examine(plan, use);
    return use;
}

void row_deliver(struct lanes *lanes, const struct instruction *at, const struct value *fields,
                 lane_set active) {
    struct value *out = lanes_register(lanes, at->out);
    lane_set absent = 0;

    EACH_LANE (active)
        absent |= (lane_set)is_absent(fields[lane]) << lane;
    lanes_send(lanes, active & ~absent, at->next);
    if (at->opcode == OP_CONTAINS) {
        lanes_send(lanes, absent, at->other);
        return;
    }

    EACH_LANE (active & ~absent)
        out[lane] = fields[lane];
    EACH_LANE (absent) {
        if (at->opcode == OP_GET)
            out[lane] = lanes_register(lanes, at->c)[lane];
        else
            lanes->failures[lane] = RAISE(KEY_ERROR);
    }
    lanes_send(lanes, absent, at->opcode == OP_GET ? at->next : at->fail);
}

void row_answer(struct lanes *lanes, const struct row_use *use, lane_set active) {
    const struct instruction *at = use->at;

    if (use->need == ROW_GIVES)
        lanes_fill(lanes_register(lanes, at->out), use->answer, active);
    lanes_send(lanes, active, use->need == ROW_GIVES || use->answer.integer ? at->next : at->other);
}
