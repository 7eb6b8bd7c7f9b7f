#include "native/vm/lane_loops.h"

#include <math.h>

#include "format/number.h"
#include "native/types/instance.h"
#include "native/types/mapping.h"
#include "native/types/str_split.h"
#include "native/types/utf8.h"

/* The operands, and what a loop has worked out from them. */
struct loop {
    const struct value *a, *b;
    struct value *out;
    uint32_t count;
    sixteen text; /* of a constant */
    unsigned text_bits;
    char separator;
    struct arena *arena;
    void *room; /* allocated for all the lanes, and not yet used */
};

/* Does one lane. What is no test gives ANSWER_YES, and ANSWER_BAIL is a miss. */
typedef enum answer lane_step(struct loop *loop, size_t lane);

HOT void add_answer(struct lane_outcome *outcome, enum answer answer, size_t lane) {
    if (UNLIKELY(answer == ANSWER_BAIL))
        outcome->missed |= (lane_set)1 << lane;
    else
        outcome->failed |= (lane_set)(answer == ANSWER_NO) << lane;
}

HOT struct lane_outcome each(struct loop *loop, lane_set active, lane_step *step) {
    struct lane_outcome outcome = {0};

    if (active & (active + 1)) {
        EACH_LANE (active)
            add_answer(&outcome, step(loop, lane), lane);
    } else {
        for (size_t lane = 0, count = lane_span(active); lane < count; lane++)
            add_answer(&outcome, step(loop, lane), lane);
    }
    return outcome;
}

HOT enum answer give(struct loop *loop, size_t lane, struct value value) {
    value_store(&loop->out[lane], value);
    return ANSWER_YES;
}

HOT enum answer give_copy(struct loop *loop, size_t lane, const struct value *value) {
    loop->out[lane] = *value;
    return ANSWER_YES;
}

HOT enum answer move(struct loop *loop, size_t lane) {
    return give_copy(loop, lane, &loop->a[lane]);
}

HOT enum answer pair(struct loop *loop, size_t lane) {
    struct value *items = loop->room;

    items[0] = loop->a[lane];
    items[1] = loop->b[lane];
    loop->room = items + 2;
    return give(loop, lane, value_items(VALUE_TUPLE, items, 2));
}

HOT enum answer split(struct loop *loop, size_t lane, enum cell_state state) {
    const struct value *text = &loop->a[lane];
    struct cell *cell = loop->room;

    if (text->kind != VALUE_STR || (state == CELL_WORDS && !(text->flags & VALUE_ASCII)))
        return ANSWER_BAIL;
    memset(cell, 0, sizeof *cell);
    cell->content = *text;
    cell->arena = loop->arena;
    cell->state = (uint8_t)state;
    cell->separator = loop->separator;
    loop->room = cell + 1;
    return give(loop, lane, value_private(VALUE_CELL, cell));
}

HOT enum answer split_at_separator(struct loop *loop, size_t lane) {
    return split(loop, lane, CELL_FIELDS);
}

HOT enum answer split_at_spaces(struct loop *loop, size_t lane) {
    return split(loop, lane, CELL_WORDS);
}

HOT enum answer item(struct loop *loop, size_t lane) {
    const struct value *whole = &loop->a[lane];

    if (whole->kind == VALUE_CELL && cell_of(*whole)->state == CELL_LIST)
        whole = &cell_of(*whole)->content;
    if (!is_sequence(*whole) || loop->count >= whole->size)
        return ANSWER_BAIL;
    return give_copy(loop, lane, &whole->items[loop->count]);
}

HOT enum answer field(struct loop *loop, size_t lane) {
    const struct value *owner = &loop->a[lane];

    if (owner->kind == VALUE_CELL && cell_of(*owner)->state == CELL_INSTANCE)
        owner = &cell_of(*owner)->content;
    if (!instance_is_cached(*owner, loop->count))
        return ANSWER_BAIL;
    return give_copy(loop, lane, &owner->items[(uint16_t)loop->count]);
}

HOT bool starts_with_constant(const struct loop *loop, const struct value *text) {
    return !(~sixteen_mask((sixteen)(sixteen_at(text->text) == loop->text)) & loop->text_bits);
}

HOT enum answer starts_with(struct loop *loop, size_t lane) {
    const struct value *text = &loop->a[lane];

    if (text->kind != VALUE_STR)
        return ANSWER_BAIL;
    return answer_of((text->size >= loop->b->size) & starts_with_constant(loop, text));
}

HOT enum answer equal_text(struct loop *loop, size_t lane) {
    const struct value *text = &loop->a[lane];

    if (text->kind != VALUE_STR)
        return ANSWER_BAIL;
    return answer_of((text->size == loop->b->size) & starts_with_constant(loop, text));
}

/* The key is expected where the instruction last found it. */
HOT enum answer member(struct loop *loop, size_t lane) {
    const struct value *dict = mapping_plain_dict(&loop->a[lane]);

    if (!dict || loop->count >= dict->size)
        return ANSWER_BAIL;

    const struct value *key = &dict->items[2 * (size_t)loop->count];
    if (key->kind != VALUE_STR || key->size != loop->b->size || !starts_with_constant(loop, key))
        return ANSWER_BAIL;
    return give_copy(loop, lane, key + 1);
}

HOT enum answer if_ints(const struct loop *loop, size_t lane, bool holds) {
    if (loop->a[lane].kind != VALUE_INT || loop->b[lane].kind != VALUE_INT)
        return ANSWER_BAIL;
    return answer_of(holds);
}

HOT enum answer equal(struct loop *loop, size_t lane) {
    return if_ints(loop, lane, loop->a[lane].integer == loop->b[lane].integer);
}

HOT enum answer less(struct loop *loop, size_t lane) {
    return if_ints(loop, lane, loop->a[lane].integer < loop->b[lane].integer);
}

HOT enum answer at_most(struct loop *loop, size_t lane) {
    return if_ints(loop, lane, loop->a[lane].integer <= loop->b[lane].integer);
}

/* False unless one is a float, and the other a float or an int. */
HOT bool as_reals(const struct loop *loop, size_t lane, double *a, double *b) {
    const struct value *left = &loop->a[lane], *right = &loop->b[lane];

    *a = left->kind == VALUE_FLOAT ? left->real : (double)left->integer;
    *b = right->kind == VALUE_FLOAT ? right->real : (double)right->integer;
    return left->kind == VALUE_FLOAT ? right->kind == VALUE_FLOAT || right->kind == VALUE_INT
                                     : left->kind == VALUE_INT && right->kind == VALUE_FLOAT;
}

/* A NaN may need an identity. */
HOT enum answer give_real(struct loop *loop, size_t lane, double real) {
    return isnan(real) ? ANSWER_BAIL : give(loop, lane, value_float(real));
}

HOT enum answer add_reals(struct loop *loop, size_t lane) {
    double a, b;

    return as_reals(loop, lane, &a, &b) ? give_real(loop, lane, a + b) : ANSWER_BAIL;
}

HOT enum answer subtract_reals(struct loop *loop, size_t lane) {
    double a, b;

    return as_reals(loop, lane, &a, &b) ? give_real(loop, lane, a - b) : ANSWER_BAIL;
}

HOT enum answer multiply_reals(struct loop *loop, size_t lane) {
    double a, b;

    return as_reals(loop, lane, &a, &b) ? give_real(loop, lane, a * b) : ANSWER_BAIL;
}

HOT enum answer to_int(struct loop *loop, size_t lane) {
    const struct value *text = &loop->a[lane];
    int64_t integer;

    if (text->kind != VALUE_STR || !number_parse_short_int(value_slice(*text), &integer))
        return ANSWER_BAIL;
    return give(loop, lane, value_int(integer));
}

HOT enum answer to_float(struct loop *loop, size_t lane) {
    const struct value *text = &loop->a[lane];
    double real;

    if (text->kind != VALUE_STR || !number_parse_short_float(value_slice(*text), &real))
        return ANSWER_BAIL;
    return give(loop, lane, value_float(real));
}

HOT enum answer length(struct loop *loop, size_t lane) {
    const struct value *whole = &loop->a[lane];

    if (whole->kind == VALUE_STR && whole->flags & VALUE_ASCII)
        return give(loop, lane, value_int(whole->size));
    if (!split_is_lazy(*whole))
        return ANSWER_BAIL;
    return give(loop, lane, value_int((int64_t)split_length(cell_of(*whole))));
}

HOT struct lane_outcome each_with_room(struct loop *loop, lane_set active, lane_step *step,
                                       size_t size) {
    loop->room = arena_allocate(loop->arena, LANES * size);

    struct lane_outcome outcome = each(loop, active, step);
    items_trim(loop->room, 0, loop->arena);
    return outcome;
}

/* False unless b is a constant str that fits a vector. */
HOT bool load_text(struct loop *loop, const struct lane_operands *operands) {
    if (!operands->b_is_constant || loop->b->kind != VALUE_STR || loop->b->size > sizeof loop->text)
        return false;
    loop->text = sixteen_at(loop->b->text);
    loop->text_bits = (1U << loop->b->size) - 1;
    return true;
}

HOT bool starts_with_float(const struct loop *loop, lane_set active) {
    size_t lane = (size_t)__builtin_ctzll(active);

    return loop->a[lane].kind == VALUE_FLOAT || loop->b[lane].kind == VALUE_FLOAT;
}

HOT struct lane_outcome split_each(struct loop *loop, lane_set active) {
    if (loop->b->kind == VALUE_NONE)
        return each_with_room(loop, active, split_at_spaces, sizeof(struct cell));
    if (loop->b->kind != VALUE_STR || loop->b->size != 1)
        return (struct lane_outcome){active, 0};

    loop->separator = *loop->b->text;
    return each_with_room(loop, active, split_at_separator, sizeof(struct cell));
}

struct lane_outcome lane_loop(const struct instruction *at, const struct lane_operands *operands,
                              lane_set active) {
    struct loop loop = {operands->a, operands->b, operands->out, .count = at->count,
                        .arena = operands->arena};
    const struct value *first = &loop.a[__builtin_ctzll(active)];
    const struct lane_outcome none = {active, 0};

    switch (at->opcode) {
    case OP_MOVE:
        return each(&loop, active, move);
    case OP_PAIR:
    case OP_EMIT_PAIR:
        return each_with_room(&loop, active, pair, 2 * sizeof(struct value));
    case OP_SPLIT:
        return operands->b_is_constant ? split_each(&loop, active) : none;
    case OP_INDEX:
        if (split_is_lazy(*first))
            return (struct lane_outcome){simd_text.items(loop.a, active, at->count, loop.out), 0};
        return each(&loop, active, item);
    case OP_FIELD:
        return each(&loop, active, field);
    case OP_ITEM:
    case OP_GET:
        if (mapping_plain_dict(first) && load_text(&loop, operands))
            return each(&loop, active, member);
        /* fallthrough */
    case OP_CONTAINS:
        if (first->kind == VALUE_CELL && cell_of(*first)->constant)
            mapping_expect(cell_of(*first), loop.b, active);
        return none;
    case OP_STARTS:
        return load_text(&loop, operands) ? each(&loop, active, starts_with) : none;
    case OP_EQUAL:
        return load_text(&loop, operands) ? each(&loop, active, equal_text)
                                          : each(&loop, active, equal);
    case OP_LESS:
        return each(&loop, active, less);
    case OP_AT_MOST:
        return each(&loop, active, at_most);
    case OP_ADD:
        return starts_with_float(&loop, active) ? each(&loop, active, add_reals) : none;
    case OP_SUBTRACT:
        return starts_with_float(&loop, active) ? each(&loop, active, subtract_reals) : none;
    case OP_MULTIPLY:
        return starts_with_float(&loop, active) ? each(&loop, active, multiply_reals) : none;
    case OP_INT:
        return each(&loop, active, to_int);
    case OP_FLOAT:
        return each(&loop, active, to_float);
    case OP_LENGTH:
        return each(&loop, active, length);
    default:
        return none;
    }
}

HOT enum answer copy_shallow(struct loop *loop, size_t lane) {
    const struct value *value = &loop->a[lane];
    bool is_shallow = value->kind == VALUE_TUPLE;

    if (is_pair(*value))
        is_shallow = is_plain(value->items[0]) && is_plain(value->items[1]);
    else if (is_shallow)
        for (size_t i = 0; i < value->size; i++)
            is_shallow &= is_plain(value->items[i]);
    else
        is_shallow = is_scalar(*value);
    return is_shallow ? give_copy(loop, lane, value) : ANSWER_BAIL;
}

lane_set lane_copy_shallow(const struct lane_operands *operands, lane_set active) {
    return each(&(struct loop){operands->a, .out = operands->out}, active, copy_shallow).missed;
}
