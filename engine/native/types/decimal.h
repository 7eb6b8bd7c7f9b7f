/*
 * Decimal arithmetic as the default context does it: 28 digits, rounded half to even. An operand is
 * a Decimal or an int. Whatever needs more than 128 bits on the way gives BAIL.
 */
#pragma once

#include "native/types/compare.h"
#include "record/scalar.h"

enum rounding {
    ROUND_HALF_EVEN,
    ROUND_HALF_UP,
    ROUND_HALF_DOWN,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_FLOOR,
    ROUND_CEILING
};

/* To be cleared if users' code may change the context. All that depends on it then gives BAIL. */
extern bool decimal_context_is_default;

static inline bool either_is_decimal(struct value a, struct value b) {
    return a.kind == VALUE_DECIMAL || b.kind == VALUE_DECIMAL;
}

struct value decimal_add(struct value a, struct value b);
struct value decimal_subtract(struct value a, struct value b);
struct value decimal_multiply(struct value a, struct value b);
struct value decimal_divide(struct value a, struct value b);

/* a // b, or a % b */
struct value decimal_divide_whole(struct value a, struct value b, bool wants_rest);

/* The operation is '-', '+', or '|' for abs(). */
struct value decimal_change_sign(struct value decimal, int operation);

/* The same number with the given exponent. */
struct value decimal_quantize(struct value decimal, int64_t exponent, enum rounding rounding);

struct value decimal_to_int(struct value decimal, enum rounding rounding);
struct value decimal_to_float(struct value decimal);

/* Either may be a float too. ORDER_BAIL for anything else, and for a NaN. */
enum order decimal_order(struct value a, struct value b);

/* The same for all Decimals that are equal: an int if one is, or else a float, or a Decimal. */
struct value decimal_canonical(struct value decimal);
