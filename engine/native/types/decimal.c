#include "native/types/decimal.h"

#include <math.h>

#include "format/number.h"
#include "native/types/decimal_text.h"

enum {
    MOST_DIGITS = 38,  /* that a coefficient_t always holds */
    EXACT_POWERS = 22, /* of ten, in a double */
    MANTISSA_BITS = 53
};

bool decimal_context_is_default = true;

static coefficient_t powers[MOST_DIGITS + 1];

__attribute__((constructor)) static void fill_powers(void) {
    powers[0] = 1;
    for (size_t i = 1; i < COUNT_OF(powers); i++)
        powers[i] = powers[i - 1] * 10;
}

static int count_digits(coefficient_t number) {
    int count = 1;

    while (count <= MOST_DIGITS && number >= powers[count])
        count++;
    return count;
}

/* Gives it a lower exponent, or the same. False if that overflows. */
static inline bool extend(struct decimal *decimal, int exponent) {
    int places = decimal->exponent - exponent;

    decimal->exponent = exponent;
    return places == 0 || decimal->coefficient == 0 ||
           (places <= MOST_DIGITS &&
            !__builtin_mul_overflow(decimal->coefficient, powers[places], &decimal->coefficient));
}

static inline bool align(struct decimal *a, struct decimal *b) {
    return a->exponent < b->exponent ? extend(b, a->exponent) : extend(a, b->exponent);
}

/* `past_half` is the sign of what is dropped, which is not 0, less a half. */
static bool rounds_away(struct decimal kept, int past_half, enum rounding rounding) {
    switch (rounding) {
    case ROUND_HALF_EVEN:
        return past_half > 0 || (past_half == 0 && (kept.coefficient & 1));
    case ROUND_HALF_UP:
        return past_half >= 0;
    case ROUND_HALF_DOWN:
        return past_half > 0;
    case ROUND_FLOOR:
        return kept.negative;
    case ROUND_CEILING:
        return !kept.negative;
    default:
        return rounding == ROUND_UP;
    }
}

/* Gives it a higher exponent. Past MOST_DIGITS places, a coefficient that fits is far below half.
 */
static struct decimal shorten(struct decimal decimal, int exponent, enum rounding rounding) {
    coefficient_t unit = powers[MIN(exponent - decimal.exponent, MOST_DIGITS)];
    struct decimal kept = {decimal.coefficient / unit, exponent, decimal.negative};
    coefficient_t rest = decimal.coefficient - kept.coefficient * unit;

    if (rest && rounds_away(kept, (rest > unit / 2) - (rest < unit / 2), rounding))
        kept.coefficient++;
    return kept;
}

static inline struct value rounded(struct decimal exact) {
    /* A second pass takes off the zero that a carry has added. */
    while (UNLIKELY(exact.coefficient >= DECIMAL_LIMIT))
        exact = shorten(exact, exact.exponent + count_digits(exact.coefficient) - DECIMAL_DIGITS,
                        ROUND_HALF_EVEN);
    return decimal_fits(exact) ? value_decimal(exact) : BAIL;
}

static inline bool is_operand(struct value value) {
    return value.kind == VALUE_DECIMAL || is_integer(value);
}

static inline bool can_compute(struct value a, struct value b) {
    return is_operand(a) && is_operand(b) && decimal_context_is_default;
}

static inline struct value add(struct decimal a, struct decimal b) {
    if (!align(&a, &b))
        return BAIL;
    if (a.negative == b.negative)
        return __builtin_add_overflow(a.coefficient, b.coefficient, &a.coefficient) ? BAIL
                                                                                    : rounded(a);
    if (a.coefficient < b.coefficient)
        return rounded((struct decimal){b.coefficient - a.coefficient, a.exponent, b.negative});
    a.coefficient -= b.coefficient;
    a.negative &= a.coefficient != 0;
    return rounded(a);
}

struct value decimal_add(struct value a, struct value b) {
    return can_compute(a, b) ? add(decimal_of(a), decimal_of(b)) : BAIL;
}

struct value decimal_subtract(struct value a, struct value b) {
    struct decimal opposite = decimal_of(b);

    opposite.negative = !opposite.negative;
    return can_compute(a, b) ? add(decimal_of(a), opposite) : BAIL;
}

struct value decimal_multiply(struct value a, struct value b) {
    struct decimal x = decimal_of(a), y = decimal_of(b);
    struct decimal product = {0, x.exponent + y.exponent, x.negative != y.negative};

    if (!can_compute(a, b) ||
        __builtin_mul_overflow(x.coefficient, y.coefficient, &product.coefficient))
        return BAIL;
    return rounded(product);
}

static void strip_zeros(struct decimal *decimal, int most_exponent) {
    for (; decimal->exponent < most_exponent && decimal->coefficient % 10 == 0; decimal->exponent++)
        decimal->coefficient /= 10;
}

/* Long division, many digits a step, to one digit more than is kept. */
struct value decimal_divide(struct value a, struct value b) {
    struct decimal x = decimal_of(a), y = decimal_of(b);

    if (!can_compute(a, b) || y.coefficient == 0)
        return BAIL;

    int ideal = x.exponent - y.exponent, step = MOST_DIGITS - count_digits(y.coefficient);
    struct decimal quotient = {x.coefficient / y.coefficient, ideal, x.negative != y.negative};
    coefficient_t rest = x.coefficient % y.coefficient;
    while (rest && quotient.coefficient < DECIMAL_LIMIT) {
        int places = MIN(step, DECIMAL_DIGITS + 1 - count_digits(quotient.coefficient));

        rest *= powers[places];
        quotient.coefficient = quotient.coefficient * powers[places] + rest / y.coefficient;
        quotient.exponent -= places;
        rest %= y.coefficient;
    }

    if (rest == 0)
        strip_zeros(&quotient, ideal);
    else if (quotient.coefficient % 10 == 5)
        quotient.coefficient++; /* it is past the half, and must not be taken for a tie */
    return rounded(quotient);
}

struct value decimal_divide_whole(struct value a, struct value b, bool wants_rest) {
    struct decimal x = decimal_of(a), y = decimal_of(b);

    if (!can_compute(a, b) || y.coefficient == 0 || !align(&x, &y))
        return BAIL;

    struct decimal quotient = {x.coefficient / y.coefficient, 0, x.negative != y.negative};
    x.coefficient %= y.coefficient;
    return decimal_fits(quotient) ? rounded(wants_rest ? x : quotient) : BAIL;
}

struct value decimal_change_sign(struct value decimal, int operation) {
    struct decimal x = decimal_of(decimal);

    x.negative = x.coefficient && operation != '|' && x.negative != (operation == '-');
    return decimal_context_is_default ? value_decimal(x) : BAIL;
}

static bool rescale(struct decimal *decimal, int exponent, enum rounding rounding) {
    if (exponent <= decimal->exponent)
        return extend(decimal, exponent);
    *decimal = shorten(*decimal, exponent, rounding);
    return true;
}

struct value decimal_quantize(struct value decimal, int64_t exponent, enum rounding rounding) {
    struct decimal x = decimal_of(decimal);

    if (!decimal_context_is_default || exponent != (int16_t)exponent ||
        !rescale(&x, (int)exponent, rounding) || !decimal_fits(x))
        return BAIL;
    return value_decimal(x);
}

static struct value whole_to_int(struct decimal x) {
    if (!extend(&x, 0) || x.coefficient > (coefficient_t)INT64_MAX + x.negative)
        return BAIL;
    return value_int((int64_t)(x.negative ? -(uint64_t)x.coefficient : (uint64_t)x.coefficient));
}

struct value decimal_to_int(struct value decimal, enum rounding rounding) {
    struct decimal x = decimal_of(decimal);

    return whole_to_int(x.exponent < 0 ? shorten(x, 0, rounding) : x);
}

struct value decimal_to_float(struct value decimal) {
    struct decimal x = decimal_of(decimal);
    char text[DECIMAL_ROOM + MEMORY_PADDING];
    double real;

    if (x.coefficient >> MANTISSA_BITS == 0 && x.exponent <= 0 && x.exponent >= -EXACT_POWERS) {
        real = (double)(uint64_t)x.coefficient / (double)powers[-x.exponent];
        return value_float(x.negative ? -real : real);
    }
    return number_parse_float((struct slice){text, decimal_format_str(x, text)}, &real)
               ? value_float(real)
               : BAIL;
}

/* Ten is five times two, and only the fives need room in a mantissa. Not for 0. */
static bool as_exact_double(struct decimal x, double *real) {
    int twos = x.exponent;

    for (; x.coefficient % 2 == 0; twos++)
        x.coefficient /= 2;
    for (; x.exponent < 0 && x.coefficient % 5 == 0; x.exponent++)
        x.coefficient /= 5;
    for (; x.exponent > 0 && x.coefficient >> MANTISSA_BITS == 0; x.exponent--)
        x.coefficient *= 5;
    *real = ldexp(x.negative ? -(double)x.coefficient : (double)x.coefficient, twos);
    return x.exponent == 0 && x.coefficient >> MANTISSA_BITS == 0;
}

struct value decimal_canonical(struct value decimal) {
    struct decimal x = decimal_of(decimal);
    double real;

    if (x.coefficient == 0)
        return value_int(0);
    strip_zeros(&x, DECIMAL_MOST_EXPONENT);

    struct value whole = x.exponent < 0 ? BAIL : whole_to_int(x);
    if (!is_bail(whole))
        return whole;
    return as_exact_double(x, &real) ? value_float(real) : value_decimal(x);
}

/* Rounding never swaps two numbers, so only a tie needs a closer look. */
static enum order order_with_float(struct value decimal, double real) {
    struct value nearest = decimal_to_float(decimal);
    struct decimal x = decimal_of(decimal);
    double exact;

    if (is_bail(nearest) || isnan(real) || !decimal_context_is_default)
        return ORDER_BAIL;
    if (nearest.real != real)
        return nearest.real < real ? ORDER_LESS : ORDER_GREATER;
    return x.coefficient == 0 || as_exact_double(x, &exact) ? ORDER_EQUAL : ORDER_BAIL;
}

static enum order reversed(enum order order) {
    return order == ORDER_BAIL ? order : ORDER_GREATER - order;
}

enum order decimal_order(struct value a, struct value b) {
    if (b.kind == VALUE_FLOAT)
        return order_with_float(a, b.real);
    if (a.kind == VALUE_FLOAT)
        return reversed(order_with_float(b, a.real));
    if (!is_operand(a) || !is_operand(b))
        return ORDER_BAIL;

    struct decimal x = decimal_of(a), y = decimal_of(b);
    enum order order = x.exponent > y.exponent ? ORDER_GREATER : ORDER_LESS; /* if one overflows */
    bool negative = x.negative && x.coefficient;
    if (negative != (y.negative && y.coefficient))
        return negative ? ORDER_LESS : ORDER_GREATER;
    if (align(&x, &y))
        order = x.coefficient == y.coefficient  ? ORDER_EQUAL
                : x.coefficient < y.coefficient ? ORDER_LESS
                                                : ORDER_GREATER;
    return negative ? reversed(order) : order;
}

static struct value construct(const struct call *call) {
    struct value source = call->arguments[0];

    if (source.kind != VALUE_STR) {
        if (is_operand(source))
            return value_decimal(decimal_of(source));
        return source.kind == VALUE_NONE ? RAISE(TYPE_ERROR) : BAIL;
    }

    struct value decimal = decimal_parse(value_slice(source));
    return is_bail(decimal) && !decimal_context_is_default ? BAIL : decimal;
}

static struct value quantize(const struct call *call) {
    const struct value *given = call->arguments;

    if (given[0].kind != VALUE_DECIMAL || !is_operand(given[1]))
        return BAIL;
    return decimal_quantize(given[0], decimal_of(given[1]).exponent,
                            (enum rounding)given[2].integer);
}

static struct value normalize(const struct call *call) {
    struct decimal x = decimal_of(call->arguments[0]);

    if (call->arguments[0].kind != VALUE_DECIMAL || !decimal_context_is_default)
        return BAIL;
    if (x.coefficient)
        strip_zeros(&x, INT16_MAX);
    else
        x.exponent = 0;
    return rounded(x);
}

const struct primitive decimal_primitives[] = {
    {"decimal", ".", construct, 0},
    {"decimal_quantize", "qqi", quantize, 0},
    {"decimal_normalize", "q", normalize, 0},
    {0},
};
