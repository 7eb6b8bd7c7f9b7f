/* The rarer functions of math, and of ints and floats. */
#include "native/vm/primitive.h"

#include <float.h>
#include <math.h>

#include "native/types/arithmetic.h"
#include "native/types/cursor.h"

enum function {
    FUNCTION_LOG1P,
    FUNCTION_EXPM1,
    FUNCTION_EXP2,
    FUNCTION_CBRT,
    FUNCTION_SINH,
    FUNCTION_COSH,
    FUNCTION_ERF
};

/* In that order. CPython calls the same library. */
static double (*const FUNCTIONS[])(double) = {log1p, expm1, exp2, cbrt, sinh, cosh, erf};

static struct value apply_function(const struct call *call) {
    double result = FUNCTIONS[call->variant](real_of(call->arguments[0]));

    return isfinite(result) ? value_float(result) : BAIL;
}

/* copysign(), or with a variant fmod() */
static struct value apply_to_two(const struct call *call) {
    double result =
        (call->variant ? fmod : copysign)(real_of(call->arguments[0]), real_of(call->arguments[1]));

    return isfinite(result) ? value_float(result) : BAIL;
}

/*
 * Python's is rounded correctly but for a hair's breadth. So this one is worked out with more
 * digits, and is good unless it is too near the middle between two floats to tell.
 */
static struct value hypotenuse(const struct call *call) {
    long double squares = 0;

    for (size_t i = 0; i < call->count; i++)
        squares += (long double)real_of(call->arguments[i]) * real_of(call->arguments[i]);

    long double length = sqrtl(squares);
    long double doubt = length * (call->count + 2) * MAX(LDBL_EPSILON, 0x1p-63L) / 2;
    double rounded = (double)(length - doubt);
    bool sure = rounded == (double)(length + doubt) && fabs(logb(rounded)) < DBL_MAX_EXP / 4.0;

    return sure || squares == 0 ? value_float(rounded) : BAIL;
}

/* Two numbers, and the relative and absolute tolerances. */
static struct value is_close(const struct call *call) {
    double a = real_of(call->arguments[0]);
    double b = real_of(call->arguments[1]);
    double relative = real_of(call->arguments[2]);
    double absolute = real_of(call->arguments[3]);

    if (relative < 0 || absolute < 0 || !isfinite(a + b + relative + absolute))
        return BAIL;
    return value_bool(fabs(a - b) <= fmax(relative * fmax(fabs(a), fabs(b)), absolute));
}

static uint64_t magnitude(struct value integer) {
    return integer.integer < 0 ? -(uint64_t)integer.integer : (uint64_t)integer.integer;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* gcd(), or with a variant lcm() */
static struct value common(const struct call *call) {
    uint64_t result = (uint64_t)call->variant;

    for (size_t i = 0; i < call->count; i++) {
        uint64_t next = magnitude(call->arguments[i]);
        uint64_t divisor = common_divisor(result, next);

        if (!call->variant)
            result = divisor;
        else if (divisor && __builtin_mul_overflow(result / divisor, next, &result))
            return BAIL;
    }
    return result > INT64_MAX ? BAIL : value_int((int64_t)result);
}

static struct value whole_root(const struct call *call) {
    int64_t square = call->arguments[0].integer;

    if (square < 0)
        return RAISE(VALUE_ERROR);

    uint64_t root = (uint64_t)sqrt((double)square);
    return value_int((int64_t)(root - (root * root > (uint64_t)square)));
}

static struct value product(const struct call *call) {
    struct value factors = cursor_collect(call->arguments[0], call->arena);
    struct value result = is_bail(factors) ? BAIL : call->arguments[1];

    for (size_t i = 0; i < factors.size; i++)
        result = is_number(result) && is_number(factors.items[i])
                     ? arithmetic_multiply(result, factors.items[i], call->arena)
                     : BAIL;
    return result;
}

static struct value bit_length(const struct call *call) {
    uint64_t bits = magnitude(call->arguments[0]);

    return value_int(bits ? 64 - __builtin_clzll(bits) : 0);
}

static struct value bit_count(const struct call *call) {
    return value_int(__builtin_popcountll(magnitude(call->arguments[0])));
}

/* An int has this method only from Python 3.12 on. */
static struct value is_whole(const struct call *call) {
    struct value number = call->arguments[0];

    if (number.kind != VALUE_FLOAT)
        return BAIL;
    return value_bool(isfinite(number.real) && floor(number.real) == number.real);
}

/* bin(), oct() or hex(). The variant is the number of bits in a digit. */
static struct value with_base(const struct call *call) {
    enum {
        ROOM = sizeof "-0b" + 64
    };
    char *end = (char *)arena_allocate(call->arena, ROOM) + ROOM;
    char *start = end;
    uint64_t rest = magnitude(call->arguments[0]);

    do
        *--start = "0123456789abcdef"[rest % (1U << call->variant)];
    while (rest >>= call->variant);
    *--start = " b ox"[call->variant];
    *--start = '0';
    if (call->arguments[0].integer < 0)
        *--start = '-';
    return value_str(start, (size_t)(end - start), VALUE_ASCII);
}

const struct primitive math_primitives[] = {
    {"log1p", "n", apply_function, FUNCTION_LOG1P},
    {"expm1", "n", apply_function, FUNCTION_EXPM1},
    {"exp2", "n", apply_function, FUNCTION_EXP2},
    {"cbrt", "n", apply_function, FUNCTION_CBRT},
    {"sinh", "n", apply_function, FUNCTION_SINH},
    {"cosh", "n", apply_function, FUNCTION_COSH},
    {"erf", "n", apply_function, FUNCTION_ERF},
    {"copysign", "nn", apply_to_two, false},
    {"fmod", "nn", apply_to_two, true},
    {"hypot", "n*", hypotenuse, 0},
    {"isclose", "nnnn", is_close, 0},
    {"gcd", "i*", common, false},
    {"lcm", "i*", common, true},
    {"isqrt", "i", whole_root, 0},
    {"prod", ".n", product, 0},
    {"bit_length", "i", bit_length, 0},
    {"bit_count", "i", bit_count, 0},
    {"is_integer", "n", is_whole, 0},
    {"bin", "i", with_base, 1},
    {"oct", "i", with_base, 3},
    {"hex", "i", with_base, 4},
    {0},
};
