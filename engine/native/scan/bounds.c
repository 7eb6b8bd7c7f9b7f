#include "native/scan/bounds.h"

#include "native/scan/walk.h"
#include "native/vm/memo.h"

enum {
    MOST_BRANCHES = 64,
    SLICE_ARGUMENTS = 4
};

static struct column *bounded_column(const struct walk *walk, uint32_t offset) {
    struct column *column = walk_column(walk, offset);

    return column && !column->odd_count && column->least.kind != VALUE_NONE ? column : NULL;
}

/* Whether a call takes the start of a text, or the date or the year of a time. A greater value then
 * never gives a lesser result. */
static bool keeps_order(const char *name, const struct value *arguments) {
    struct value whole = arguments[0], start = arguments[1], stop = arguments[2];

    if (whole.kind == VALUE_DATETIME)
        return strcmp(name, "time_date") == 0 || strcmp(name, "time_year") == 0;
    return whole.kind == VALUE_STR && strcmp(name, "slice") == 0 &&
           (start.kind == VALUE_NONE || (start.kind == VALUE_INT && !start.integer)) &&
           stop.kind == VALUE_INT && stop.integer >= 0 && arguments[3].kind == VALUE_NONE;
}

/* For such a call, a column that has nothing but the bounds of its results. Otherwise NULL. */
static struct column *bounds_of_call(struct row_plan *plan, const struct walk *walk) {
    const struct instruction *at = walk->at;
    struct value arguments[SLICE_ARGUMENTS] = {0};

    if (at->opcode != OP_CALL || !at->count || at->count > SLICE_ARGUMENTS)
        return NULL;

    const struct column *column = bounded_column(walk, at->operands[0].offset);
    if (!column)
        return NULL;

    arguments[0] = column->least;
    for (size_t i = 1; i < at->count; i++)
        arguments[i] = walk_constant(plan, walk, at->operands[i].offset);
    if (!keeps_order(at->primitive->name, arguments))
        return NULL;

    MEMO_SCOPE(&plan->arena, false);
    struct call call = {arguments, at->count, at->primitive->variant, &plan->arena};
    struct column *results = row_plan_allocate(plan, 1, sizeof *results);
    results->least = at->primitive->run(&call);
    arguments[0] = column->greatest;
    results->greatest = at->primitive->run(&call);
    return is_bail(results->least) || is_bail(results->greatest) ? NULL : results;
}

static enum order order_of_start(struct value text, struct value prefix) {
    int order = memcmp(text.text, prefix.text, MIN(text.size, prefix.size));

    if (order > 0)
        return ORDER_GREATER;
    return order < 0 || text.size < prefix.size ? ORDER_LESS : ORDER_EQUAL;
}

/* As walk_comparison(), for text.startswith(prefix). */
static bool compare_starts(const struct row_plan *plan, const struct walk *walk,
                           struct comparison *comparison) {
    if (walk->at->opcode != OP_STARTS)
        return false;

    struct column *column = bounded_column(walk, walk->at->a);
    struct value prefix = walk_constant(plan, walk, walk->at->b);
    if (!column || column->least.kind != VALUE_STR || prefix.kind != VALUE_STR)
        return false;
    *comparison = (struct comparison){column, prefix, .holds[ORDER_EQUAL] = true,
                                      .least = order_of_start(column->least, prefix),
                                      .greatest = order_of_start(column->greatest, prefix)};
    return true;
}

static bool comes_to_nothing(struct row_plan *plan, struct walk walk, size_t *branches) {
    struct comparison comparison;
    bool may[2] = {false, false}; /* fail, and hold */

    if (++*branches > MOST_BRANCHES)
        return false;

    struct row_use *use = walk_to_field(plan, &walk);
    if (walk.at->opcode == OP_RECORD)
        return true;
    if (walk.held_count == WALK_MOST_HELD)
        return false;

    struct column *result = use ? use->field : bounds_of_call(plan, &walk);
    if (result) {
        walk_pass(plan, &walk, walk.at->next, result);
        return !result->odd_count && comes_to_nothing(plan, walk, branches);
    }
    if (!walk_comparison(plan, &walk, &comparison) && !compare_starts(plan, &walk, &comparison))
        return false;

    for (enum order order = comparison.least; order <= comparison.greatest; order++)
        may[comparison.holds[order]] = true;
    for (size_t holds = 0; holds < COUNT_OF(may); holds++) {
        struct walk further = walk;

        walk_pass(plan, &further, holds ? walk.at->next : walk.at->other, NULL);
        if (may[holds] && !comes_to_nothing(plan, further, branches))
            return false;
    }
    return true;
}

bool bounds_rule_out_chunk(struct row_plan *plan) {
    size_t branches = 0;

    return !plan->chunk->columns->odd_count && comes_to_nothing(plan, walk_start(plan), &branches);
}
