/* Python's truth, equality and order. */
#pragma once

#include "native/types/utf8.h"
#include "native/vm/primitive.h"

enum order {
    ORDER_LESS,
    ORDER_EQUAL,
    ORDER_GREATER,
    ORDER_NAN, /* every comparison is false */
    ORDER_BAIL
};

/* The types that has_type knows, by their numbers, as MODULE:NAME or else empty. NULL ends them. */
extern const char *const compare_type_paths[];

enum answer compare_truth(struct value value);

/* a == b */
enum answer compare_equal(struct value a, struct value b);

/* a is b or a == b, which is how containers compare their items. */
enum answer compare_same(struct value a, struct value b);

enum order compare_order(struct value a, struct value b);

/* The same for values that are equal. False if there is none, or if it would rest on identity. */
bool compare_hash(struct value value, uint64_t *hash);

/*
 * Skips values, `stride` apart, that are strs other than this one. It gives the number of the first
 * that needs a closer look, or else `count`. Sizes often agree by chance, so it branches on that
 * only together with the first bytes.
 */
HOT size_t compare_skip_texts(const struct value *values, size_t stride, size_t first, size_t count,
                              struct value text) {
    uint64_t mask = text.size < WORD_BYTES ? (UINT64_C(1) << 8 * text.size) - 1 : UINT64_MAX;
    uint64_t start = word_at(text.text);

    for (; first < count && values[first * stride].kind == VALUE_STR; first++) {
        const struct value *other = &values[first * stride];

        if (!((other->size ^ text.size) | ((word_at(other->text) ^ start) & mask)))
            break;
    }
    return first;
}

/* compare_same(), without a call for two strs. */
HOT enum answer compare_same_quickly(const struct value *a, struct value b) {
    return a->kind == VALUE_STR && b.kind == VALUE_STR ? answer_of(utf8_equal(*a, b))
                                                       : compare_same(*a, b);
}
