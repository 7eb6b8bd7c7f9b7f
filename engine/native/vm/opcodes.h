/*
 * What the opcodes do, for the machine and its lanes. Each does its commonest case in line,
 * and leaves the rest to the module that knows the operation.
 */
#pragma once

#include <math.h>

#include "format/number.h"
#include "native/library/json.h"
#include "native/types/arithmetic.h"
#include "native/types/compare.h"
#include "native/types/cursor.h"
#include "native/types/deque.h"
#include "native/types/instance.h"
#include "native/types/mapping.h"
#include "native/types/sequence.h"
#include "native/types/str_split.h"
#include "native/types/text.h"
#include "native/types/text_index.h"
#include "native/types/utf8.h"
#include "native/vm/machine.h"
#include "record/aliases.h"

HOT bool both(struct value a, struct value b, enum value_kind kind) {
    return a.kind == kind && b.kind == kind;
}

HOT enum answer truth(struct value a) {
    if (is_integer(a))
        return answer_of(a.integer);
    return a.kind == VALUE_STR ? answer_of(a.size) : compare_truth(a);
}

HOT enum answer equal(struct value a, struct value b) {
    if (both(a, b, VALUE_STR))
        return answer_of(utf8_equal(a, b));
    return both(a, b, VALUE_INT) ? answer_of(a.integer == b.integer) : compare_equal(a, b);
}

HOT enum answer less(struct value a, struct value b, bool or_equal) {
    if (both(a, b, VALUE_INT))
        return answer_of(or_equal ? a.integer <= b.integer : a.integer < b.integer);
    if (both(a, b, VALUE_FLOAT))
        return answer_of(or_equal ? a.real <= b.real : a.real < b.real);

    enum order order = compare_order(a, b);
    if (order == ORDER_BAIL)
        return ANSWER_BAIL;
    return answer_of(order == ORDER_LESS || (or_equal && order == ORDER_EQUAL));
}

HOT enum answer contains(struct value a, struct value b, struct arena *arena) {
    if (json_can_peek(a, b))
        return answer_of(json_has_member(cell_of(a), b));
    return both(a, b, VALUE_STR) ? answer_of(simd_find(a, b) >= 0) : sequence_contains(a, b, arena);
}

HOT enum answer starts_with(struct value a, struct value b) {
    if (both(a, b, VALUE_STR))
        return answer_of(b.size <= a.size && bytes_equal(a.text, b.text, b.size));
    return text_has_affix(a, b, SIDE_LEFT);
}

HOT struct value add(struct value a, struct value b, struct arena *arena) {
    int64_t sum;

    if (is_integer(a) && is_integer(b) && !__builtin_add_overflow(a.integer, b.integer, &sum))
        return value_int(sum);
    if (both(a, b, VALUE_STR))
        return text_add(a, b, arena);
    return both(a, b, VALUE_FLOAT) ? value_float(a.real + b.real) : arithmetic_add(a, b, arena);
}

HOT struct value subtract(struct value a, struct value b, struct arena *arena) {
    int64_t difference;

    if (both(a, b, VALUE_INT) && !__builtin_sub_overflow(a.integer, b.integer, &difference))
        return value_int(difference);
    return arithmetic_subtract(a, b, arena);
}

HOT struct value multiply(struct value a, struct value b, struct arena *arena) {
    int64_t product;

    if (both(a, b, VALUE_INT) && !__builtin_mul_overflow(a.integer, b.integer, &product))
        return value_int(product);
    if (UNLIKELY(has_items(a) || has_items(b)) &&
        (aliases_may_be_among(a) || aliases_may_be_among(b)))
        return BAIL; /* its items may have no identity, and would be in the result twice */
    return arithmetic_multiply(a, b, arena);
}

HOT struct value to_int(struct value a) {
    int64_t integer;

    if (a.kind == VALUE_STR && number_parse_short_int(value_slice(a), &integer))
        return value_int(integer);
    return arithmetic_int(a);
}

HOT struct value to_float(struct value a) {
    double real;

    if (a.kind == VALUE_STR && number_parse_short_float(value_slice(a), &real))
        return value_float(real);
    return arithmetic_float(a);
}

HOT struct value length(struct value a) {
    if (split_is_lazy(a))
        return value_int((int64_t)split_length(cell_of(a)));
    return a.kind == VALUE_STR ? value_int((int64_t)text_length(a)) : sequence_length(a);
}

/* Rows mostly have the same keys in the same order, so the place of the last one is tried first. */
HOT struct value get(struct value a, struct value key, struct value otherwise, uint32_t *place) {
    if (json_can_peek(a, key))
        return json_member(cell_of(a), key, otherwise);

    struct value dict = a.kind == VALUE_CELL && cell_of(a)->state == CELL_DICT ? cell_open(a) : a;
    if (dict.kind != VALUE_DICT || key.kind != VALUE_STR)
        return mapping_get(a, key, otherwise);

    const struct value *pair = *place < dict.size ? &dict.items[2 * (size_t)*place] : NULL;
    if (pair && pair->kind == VALUE_STR && utf8_equal(*pair, key))
        return value_load(pair + 1);

    int64_t found = mapping_find(a, key);
    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;
    *place = (uint32_t)found;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a dict that has the key has items */
    return dict.items[2 * found + 1];
}

HOT struct value item_at(struct value a, uint64_t index) {
    if (a.kind == VALUE_CELL) {
        struct cell *cell = cell_of(a);

        if (split_is_lazy(a) && cell->peeks < SPLIT_MOST_PEEKS)
            return split_item(cell, (int64_t)index);
        if (cell->state == CELL_LIST && index < cell->content.size)
            return value_load(&cell->content.items[index]);
    } else if (is_sequence(a) && index < a.size) {
        return value_load(&a.items[index]);
    } else if (a.kind == VALUE_STR && (a.flags & VALUE_ASCII) && index < a.size) {
        return value_part(a, index, index + 1);
    }
    return sequence_item(a, value_int((int64_t)index));
}

HOT struct value item(struct value a, struct value key, uint32_t *place) {
    if (key.kind == VALUE_INT)
        return item_at(a, (uint64_t)key.integer);
    if (mapping_plain_dict(&a) || json_can_peek(a, key))
        return get(a, key, RAISE(KEY_ERROR), place);
    return sequence_item(a, key);
}

HOT struct value pair(struct value a, struct value b, struct arena *arena) {
    struct value *items = items_new(2, arena);

    value_store(&items[0], a);
    value_store(&items[1], b);
    return value_items(VALUE_TUPLE, items, 2);
}

HOT struct value unpack(struct value a, struct value count, struct arena *arena) {
    struct value items = is_sequence(a) ? a : cursor_collect(a, arena);

    if (LIKELY(items.size == count.integer))
        return items;
    return is_bail(items) ? BAIL : RAISE(VALUE_ERROR);
}

HOT struct value split(struct value a, struct value separator, struct arena *arena) {
    if (both(a, separator, VALUE_STR) && separator.size == 1)
        return split_fields(a, *separator.text, arena);
    if (a.kind == VALUE_STR && (a.flags & VALUE_ASCII) && separator.kind == VALUE_NONE)
        return cell_new(CELL_WORDS, a, arena);
    if (a.kind != VALUE_STR || (separator.kind != VALUE_STR && separator.kind != VALUE_NONE))
        return BAIL;
    return split_text(a, separator, -1, arena);
}

HOT struct value append(struct value a, struct value b) {
    struct cell *list =
        a.kind == VALUE_CELL && cell_of(a)->state == CELL_LIST && !cell_of(a)->constant
            ? cell_of(a)
            : cell_to_change(a, CELL_LIST);

    if (!list)
        return deque_append(a, b);
    return cell_append(list, b) ? NONE : BAIL;
}

/* False unless it has one of the kinds, once it is opened if need be. */
HOT bool pass_argument(const struct value *given, uint64_t kinds, struct value *argument) {
    value_store(argument, value_load(given));
    if (LIKELY(kinds >> given->kind & 1))
        return true;
    value_store(argument, cell_open(*given));
    return kinds >> argument->kind & 1;
}

/* For an opcode that was a CALL, whose primitive does all but the commonest case. */
HOT struct value call_with_two(struct value a, struct value b, const struct instruction *at,
                               struct arena *arena) {
    struct value arguments[2];

    if (!pass_argument(&a, at->operands[0].kinds, &arguments[0]) ||
        !pass_argument(&b, at->operands[1].kinds, &arguments[1]))
        return BAIL;
    return at->primitive->run(&(struct call){arguments, 2, at->primitive->variant, arena});
}

HOT struct value divide_down(struct value a, struct value b, const struct instruction *at,
                             struct arena *arena) {
    if (LIKELY(both(a, b, VALUE_INT) && a.integer >= 0 && b.integer > 0))
        return value_int(at->opcode == OP_MODULO ? a.integer % b.integer : a.integer / b.integer);
    return call_with_two(a, b, at, arena);
}

HOT struct value increase(struct value a, struct value b, const struct instruction *at,
                          struct arena *arena) {
    int64_t sum;

    if (is_integer(a) && is_integer(b) && !__builtin_add_overflow(a.integer, b.integer, &sum))
        return value_int(sum);
    return both(a, b, VALUE_FLOAT) ? value_float(a.real + b.real) : call_with_two(a, b, at, arena);
}

/* A new NaN has an identity, which only an object can keep. */
HOT struct value unless_nan(const struct machine *machine, struct value result) {
    return UNLIKELY(result.kind == VALUE_FLOAT && isnan(result.real)) &&
                   (machine->program->flags & FORM_IDENTIFIES)
               ? BAIL
               : result;
}

/* Whether a failure is an exception that is about to be caught, and not looked at. */
HOT bool is_caught(struct value failure, const struct site *site) {
    return site->caught && site->caught >> failure.flags & 1;
}

/* The opcodes that only test their operands A, B and C: X(opcode, answer). */
#define TESTS(X)                                                                                   \
    X(BOUND, answer_of(A.kind != VALUE_BAIL))                                                      \
    X(TRUE, truth(A))                                                                              \
    X(IS_NONE, answer_of(A.kind == VALUE_NONE))                                                    \
    X(EQUAL, equal(A, B))                                                                          \
    X(LESS, less(A, B, false))                                                                     \
    X(AT_MOST, less(A, B, true))                                                                   \
    X(CONTAINS, contains(A, B, arena))                                                             \
    X(STARTS, starts_with(A, B))                                                                   \
    X(IS_CLASS, answer_of(instance_is_class(A, B.integer, C, &at->count)))

/* Those that give a value or fail: X(opcode, value). */
#define COMPUTATIONS(X)                                                                            \
    X(ADD, unless_nan(machine, add(A, B, arena)))                                                  \
    X(SUBTRACT, unless_nan(machine, subtract(A, B, arena)))                                        \
    X(MULTIPLY, unless_nan(machine, multiply(A, B, arena)))                                        \
    X(MODULO, unless_nan(machine, divide_down(A, B, at, arena)))                                   \
    X(QUOTIENT, unless_nan(machine, divide_down(A, B, at, arena)))                                 \
    X(INCREASE, unless_nan(machine, increase(A, B, at, arena)))                                    \
    X(INT, to_int(A))                                                                              \
    X(FLOAT, to_float(A))                                                                          \
    X(LENGTH, length(A))                                                                           \
    X(ITEM, item(A, B, &at->count))                                                                \
    X(INDEX, item_at(A, at->count))                                                                \
    X(GET, get(A, B, C, &at->count))                                                               \
    X(FIELD, instance_field(A, B, &at->count))                                                     \
    X(PUT_FIELD, instance_put_field(A, B, C, &at->count))                                          \
    X(UNPACK, unpack(A, B, arena))                                                                 \
    X(SPLIT, split(A, B, arena))                                                                   \
    X(APPEND, append(A, B))                                                                        \
    X(ITERATE, cursor_new(A, arena))
