#include "native/scan/walk.h"

#include "native/scan/data_flow.h"
#include "native/scan/formula.h"
#include "native/vm/memo.h"
#include "native/vm/opcodes.h"

enum {
    MOST_PASSED = 256 /* at a time, since a loop may test only what never changes */
};

struct walk walk_start(const struct row_plan *plan) {
    const struct instruction *entry = plan->program->entry;

    return (struct walk){entry->next, 0, 1, {{entry->out, {plan->chunk->columns}}}};
}

struct term walk_term(const struct walk *walk, uint32_t offset) {
    for (size_t i = 0; i < walk->held_count; i++)
        if (walk->held[i].offset == offset)
            return walk->held[i].term;
    return (struct term){0};
}

struct value walk_constant(const struct row_plan *plan, const struct walk *walk, uint32_t offset) {
    const struct value *constant = walk_term(walk, offset).constant;

    return constant ? *constant : row_plan_constant(plan, offset);
}

void walk_forget(struct walk *walk, uint32_t offset) {
    for (size_t i = walk->held_count; i--;)
        if (walk->held[i].offset == offset)
            walk->held[i] = walk->held[--walk->held_count];
}

static void pass_with(const struct row_plan *plan, struct walk *walk, struct instruction *to,
                      struct term result) {
    const struct instruction *at = walk->at;

    walk->steps |= row_plan_step_bit(plan, at);
    walk->at = to;
    if (opcode_is_test(at->opcode))
        return;

    walk_forget(walk, at->out);
    ASSERT(walk->held_count < WALK_MOST_HELD);
    if (term_varies(result) || result.constant)
        walk->held[walk->held_count++] = (struct held){at->out, result};
}

void walk_pass(const struct row_plan *plan, struct walk *walk, struct instruction *to,
               struct column *result) {
    pass_with(plan, walk, to, (struct term){result});
}

static bool pass_row_use(struct row_plan *plan, struct walk *walk, const struct row_use *use) {
    const struct instruction *at = walk->at;

    if (use->need == ROW_BUILT || use->need == ROW_FIELD)
        return false;
    walk_pass(plan, walk, use->need != ROW_TESTED || use->answer.integer ? at->next : at->other,
              use->need == ROW_COPIED ? use->column : NULL);
    return true;
}

static struct term make_tuple(struct row_plan *plan, const struct walk *walk) {
    uint32_t offsets[MOST_OPERANDS];
    size_t count = flow_operands(plan, walk->at, offsets);
    struct term *items = row_plan_allocate(plan, count + 1, sizeof *items);

    for (size_t i = 0; i < count; i++)
        items[i] = walk_term(walk, offsets[i]);
    return (struct term){.items = items, .item_count = count};
}

static bool unpacks_whole(const struct row_plan *plan, const struct instruction *at,
                          struct term tuple) {
    struct value count = row_plan_constant(plan, at->b);

    return at->opcode == OP_UNPACK && tuple.items && count.kind == VALUE_INT &&
           (size_t)count.integer == tuple.item_count;
}

/* As the default in row.get("user", {}) does. */
static bool makes_empty(const struct instruction *at) {
    return at->opcode == OP_CALL && !at->count &&
           (strcmp(at->primitive->name, "build_dict") == 0 ||
            strcmp(at->primitive->name, "build_list") == 0);
}

static struct value compute(const struct instruction *at, const struct value *operands,
                            size_t count, struct arena *arena) {
    if (at->opcode == OP_ADD)
        return add(operands[0], operands[1], arena);
    if (at->opcode == OP_SUBTRACT)
        return subtract(operands[0], operands[1], arena);
    if (at->opcode == OP_MULTIPLY && !value_has(operands[0], KIND_TEXT) &&
        !value_has(operands[1], KIND_TEXT))
        return multiply(operands[0], operands[1], arena);
    if (at->opcode != OP_CALL || primitive_has_effects(at->primitive))
        return BAIL;

    for (size_t i = 0; i < count; i++)
        if (!(primitive_kinds(at->primitive, i) >> operands[i].kind & 1))
            return BAIL;
    return at->primitive->run(&(struct call){operands, count, at->primitive->variant, arena});
}

/* Passes what makes a scalar of constant scalars, as `start + timedelta(hours=1)` does. */
static bool pass_constant(struct row_plan *plan, struct walk *walk) {
    uint32_t offsets[MOST_OPERANDS];
    struct value operands[MOST_OPERANDS] = {0};
    size_t count = flow_operands(plan, walk->at, offsets);

    for (size_t i = 0; i < count; i++) {
        operands[i] = walk_constant(plan, walk, offsets[i]);
        if (!is_scalar(operands[i]))
            return false;
    }

    struct memo_scope *scope = memo_scope;
    memo_scope = NULL; /* a memo would outlast the chunk */
    struct value result = count ? compute(walk->at, operands, count, &plan->arena) : BAIL;
    memo_scope = scope;
    if (!is_scalar(result))
        return false;
    pass_with(plan, walk, walk->at->next,
              (struct term){.constant = arena_copy(&plan->arena, &result, sizeof result)});
    return true;
}

static bool pass_formula(struct row_plan *plan, struct walk *walk) {
    const struct formula *formula = formula_at(plan, walk);

    if (formula)
        pass_with(plan, walk, walk->at->next, (struct term){.formula = formula});
    return formula;
}

/* An odd value may need an identity, and giving it one may fail. */
static bool pass_other(struct row_plan *plan, struct walk *walk, struct term subject) {
    const struct instruction *at = walk->at;
    bool is_usual = subject.column && !subject.column->odd_count;

    if (at->opcode == OP_MOVE || (at->opcode == OP_ADOPT && is_usual) ||
        unpacks_whole(plan, at, subject))
        pass_with(plan, walk, at->next, subject);
    else if (at->opcode == OP_IS_NONE && (is_usual || subject.items || subject.formula))
        walk_pass(plan, walk, at->other, NULL);
    else if (at->opcode == OP_INDEX && at->count < subject.item_count)
        pass_with(plan, walk, at->next, subject.items[at->count]);
    else if (makes_empty(at))
        walk_pass(plan, walk, at->next, NULL);
    else if (flow_makes_tuple(at))
        pass_with(plan, walk, at->next, make_tuple(plan, walk));
    else
        return pass_constant(plan, walk) || pass_formula(plan, walk);
    return true;
}

struct row_use *walk_to_field(struct row_plan *plan, struct walk *walk) {
    for (size_t passed = 0; passed < MOST_PASSED && walk->held_count < WALK_MOST_HELD; passed++) {
        struct term subject = walk_term(walk, row_subject(walk->at));
        bool is_row = subject.column && subject.column->coding == CODING_FIELDS;
        struct row_use *use = is_row ? row_plan_use(plan, walk->at, subject.column) : NULL;

        if (!(use ? pass_row_use(plan, walk, use) : pass_other(plan, walk, subject)))
            return use && use->need == ROW_FIELD ? use : NULL;
    }
    return NULL;
}

bool walk_comparison(const struct row_plan *plan, const struct walk *walk,
                     struct comparison *comparison) {
    const struct instruction *at = walk->at;

    if (at->opcode != OP_LESS && at->opcode != OP_AT_MOST && at->opcode != OP_EQUAL)
        return false;

    bool is_left = walk_column(walk, at->a) != NULL;
    struct column *column = walk_column(walk, is_left ? at->a : at->b);
    struct value constant = walk_constant(plan, walk, is_left ? at->b : at->a);
    if (!column || column->odd_count || column->least.kind == VALUE_NONE || !is_scalar(constant) ||
        constant.kind == VALUE_DECIMAL)
        return false;

    *comparison =
        (struct comparison){column, constant, .least = compare_order(column->least, constant),
                            .greatest = compare_order(column->greatest, constant)};
    comparison->holds[ORDER_EQUAL] = at->opcode != OP_LESS;
    comparison->holds[is_left ? ORDER_LESS : ORDER_GREATER] = at->opcode != OP_EQUAL;
    return comparison->least <= comparison->greatest && comparison->greatest <= ORDER_GREATER;
}
