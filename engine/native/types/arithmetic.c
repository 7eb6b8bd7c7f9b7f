/* Numbers. Whatever overflows, divides by zero or leaves a function's domain fails. */
#include "native/types/arithmetic.h"

#include <math.h>

#include "format/number.h"
#include "native/types/decimal.h"
#include "native/types/ip_address.h"
#include "native/types/mapping.h"
#include "native/types/sequence.h"
#include "native/types/set.h"
#include "native/types/text.h"
#include "native/types/time_arithmetic.h"
#include "native/types/utf8.h"

enum {
    INTEGER_BITS = 64
};

static const int64_t LARGEST_EXACT = INT64_C(1) << 53; /* every integer up to here is a double */

enum function {
    FUNCTION_SQRT,
    FUNCTION_EXP,
    FUNCTION_LOG,
    FUNCTION_LOG2,
    FUNCTION_LOG10,
    FUNCTION_SIN,
    FUNCTION_COS,
    FUNCTION_TAN,
    FUNCTION_ASIN,
    FUNCTION_ACOS,
    FUNCTION_ATAN,
    FUNCTION_TANH,
    FUNCTION_FABS,
    FUNCTION_FLOOR,
    FUNCTION_CEIL,
    FUNCTION_TRUNC,
    FUNCTION_NEAREST
};

/* In that order. CPython calls the same library. */
static double (*const FUNCTIONS[])(double) = {sqrt, exp,  log,  log2, log10, sin,  cos,   tan, asin,
                                              acos, atan, tanh, fabs, floor, ceil, trunc, rint};

struct value arithmetic_add(struct value a, struct value b, struct arena *arena) {
    int64_t sum;

    if (is_integer(a) && is_integer(b))
        return __builtin_add_overflow(a.integer, b.integer, &sum) ? BAIL : value_int(sum);
    if (is_number(a) && is_number(b))
        return value_float(real_of(a) + real_of(b));
    if (either_is_decimal(a, b))
        return decimal_add(a, b);
    return is_inline(a) ? time_add(a, b) : sequence_add(a, b, arena);
}

struct value arithmetic_subtract(struct value a, struct value b, struct arena *arena) {
    int64_t rest;

    if (is_integer(a) && is_integer(b))
        return __builtin_sub_overflow(a.integer, b.integer, &rest) ? BAIL : value_int(rest);
    if (is_number(a) && is_number(b))
        return value_float(real_of(a) - real_of(b));
    if (either_is_decimal(a, b))
        return decimal_subtract(a, b);
    return value_is_time(a) ? time_subtract(a, b) : set_combine(a, b, SET_DIFFERENCE, arena);
}

struct value arithmetic_multiply(struct value a, struct value b, struct arena *arena) {
    int64_t product;

    if (is_integer(a) && is_integer(b))
        return __builtin_mul_overflow(a.integer, b.integer, &product) ? BAIL : value_int(product);
    if (is_number(a) && is_number(b))
        return value_float(real_of(a) * real_of(b));
    if (either_is_decimal(a, b))
        return decimal_multiply(a, b);
    if (value_is_time(a) || value_is_time(b))
        return time_multiply(a, b);
    if (is_integer(b))
        return sequence_repeat(a, b.integer, arena);
    return is_integer(a) ? sequence_repeat(b, a.integer, arena) : BAIL;
}

static struct value add_in_place(const struct call *call) {
    struct value a = call->arguments[0];

    if (a.kind == VALUE_CELL || a.kind == VALUE_LIST)
        return sequence_extend(a, call->arguments[1]);
    return arithmetic_add(a, call->arguments[1], call->arena);
}

/* The argument, unless an augmented assignment would change it in place. */
static struct value immutable(const struct call *call) {
    struct value value = call->arguments[0];

    return value_has(value, KIND_BUILT_IN) && !value_has(value, KIND_MUTABLE) ? value : BAIL;
}

static struct value number(const struct call *call) {
    return call->arguments[0];
}

static bool is_exact(int64_t integer) {
    return integer >= -LARGEST_EXACT && integer <= LARGEST_EXACT;
}

static struct value divide(const struct call *call) {
    struct value a = call->arguments[0];
    struct value b = call->arguments[1];

    if (!is_number(a) || !is_number(b))
        return either_is_decimal(a, b) ? decimal_divide(a, b) : time_divide(a, b);
    if (real_of(b) == 0)
        return RAISE(ZERO_DIVISION_ERROR);
    if (is_integer(a) && is_integer(b) && !(is_exact(a.integer) && is_exact(b.integer)))
        return BAIL;
    return value_float(real_of(a) / real_of(b));
}

/* As fmod() but for the sign of a zero, and several times faster if the divisor is whole. */
static double float_rest(double a, double b) {
    const double exact = 0x1p53;

    if (fabs(a) >= exact || fabs(b) >= exact || b != (double)(int64_t)b)
        return fmod(a, b);

    int64_t whole = (int64_t)a;
    return (double)(whole % (int64_t)b) + (a - (double)whole);
}

static struct value divide_floats(double a, double b, bool wants_rest) {
    double rest = float_rest(a, b);
    double quotient = (a - rest) / b;

    if (rest != 0 && (rest < 0) != (b < 0)) {
        rest += b;
        quotient -= 1;
    }
    if (wants_rest)
        return value_float(rest == 0 ? copysign(0, b) : rest);
    if (quotient == 0)
        return value_float(copysign(0, a / b));

    /* The division above may have fallen just short of a whole number. */
    double whole = floor(quotient);
    return value_float(quotient - whole > 0.5 ? whole + 1 : whole);
}

/* The variant says whether the remainder is wanted, or the quotient. */
static struct value divide_down(const struct call *call) {
    struct value a = call->arguments[0];
    struct value b = call->arguments[1];

    if (a.kind == VALUE_INT && b.kind == VALUE_INT && a.integer >= 0 && b.integer > 0)
        return value_int(call->variant ? a.integer % b.integer : a.integer / b.integer);
    if (!is_number(a) || !is_number(b))
        return (either_is_decimal(a, b) ? decimal_divide_whole : time_divide_down)(a, b,
                                                                                   call->variant);
    if (real_of(b) == 0)
        return RAISE(ZERO_DIVISION_ERROR);
    if (!is_integer(a) || !is_integer(b))
        return isfinite(real_of(a)) && isfinite(real_of(b))
                   ? divide_floats(real_of(a), real_of(b), call->variant)
                   : BAIL;
    if (a.integer == INT64_MIN)
        return BAIL;

    int64_t rest = a.integer % b.integer;
    bool overshot = rest && (rest < 0) != (b.integer < 0);
    return value_int(call->variant ? rest + (overshot ? b.integer : 0)
                                   : a.integer / b.integer - overshot);
}

/* (a * b + c) % m */
static struct value multiply_modulo(const struct call *call) {
    const struct value *given = call->arguments;
    int64_t modulus = given[3].integer;

    if (modulus <= 0)
        return BAIL;

    int64_t rest =
        (int64_t)(((__int128)given[0].integer * given[1].integer + given[2].integer) % modulus);
    return value_int(rest < 0 ? rest + modulus : rest);
}

static struct value if_finite(double real) {
    return isfinite(real) ? value_float(real) : BAIL;
}

static struct value power(const struct call *call) {
    struct value a = call->arguments[0];
    struct value b = call->arguments[1];
    int64_t result = 1;

    if (!is_integer(a) || !is_integer(b) || b.integer < 0)
        return isfinite(real_of(a)) && isfinite(real_of(b)) ? if_finite(pow(real_of(a), real_of(b)))
                                                            : BAIL;
    for (int64_t base = a.integer, exponent = b.integer; exponent; exponent /= 2)
        if (((exponent & 1) && __builtin_mul_overflow(result, base, &result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return BAIL;
    return value_int(result);
}

static struct value bitwise(const struct call *call) {
    struct value a = call->arguments[0];
    struct value b = call->arguments[1];

    if (call->variant == '|' && cell_open(a).kind == VALUE_DICT)
        return mapping_unite(a, b, call->arena);
    if (!is_integer(a) || !is_integer(b))
        return call->variant == '^'
                   ? BAIL
                   : set_combine(a, b, call->variant == '|' ? SET_UNION : SET_INTERSECTION,
                                 call->arena);

    int64_t bits = a.integer ^ b.integer;
    if (call->variant != '^')
        bits = call->variant == '|' ? a.integer | b.integer : a.integer & b.integer;
    return a.kind == VALUE_BOOL && b.kind == VALUE_BOOL ? value_bool(bits) : value_int(bits);
}

static struct value shift(const struct call *call) {
    int64_t bits = call->arguments[0].integer;
    int64_t places = call->arguments[1].integer;

    if (places < 0 || (call->variant == '<' && places >= INTEGER_BITS - 1))
        return BAIL;
    if (call->variant == '>')
        return value_int(bits >> MIN(places, INTEGER_BITS - 1));
    return arithmetic_multiply(value_int(bits), value_int(INT64_C(1) << places), call->arena);
}

static struct value invert(const struct call *call) {
    return value_int(~call->arguments[0].integer);
}

/* -a, +a or abs(a) */
static struct value change_sign(const struct call *call) {
    struct value a = call->arguments[0];
    bool flip = call->variant == '-' || (call->variant == '|' && signbit(real_of(a)));

    if (a.kind == VALUE_DECIMAL)
        return decimal_change_sign(a, call->variant);
    if (a.kind == VALUE_TIMEDELTA)
        return flip ? time_subtract(value_timedelta(0), a) : a;
    if (a.kind == VALUE_FLOAT)
        return value_float(flip ? -a.real : a.real);
    return flip ? arithmetic_subtract(value_int(0), a, call->arena) : value_int(a.integer);
}

static struct value truncate_float(double real) {
    return fabs(real) < 0x1p63 ? value_int((int64_t)real) : BAIL;
}

/* int() and float() skip fewer kinds of space than strip() does. */
static struct slice without_blanks(struct value text) {
    struct slice rest = value_slice(text);

    while (rest.size && (*rest.data == ' ' || (*rest.data >= '\t' && *rest.data <= '\r')))
        rest = (struct slice){rest.data + 1, rest.size - 1};
    while (rest.size && (rest.data[rest.size - 1] == ' ' ||
                         (rest.data[rest.size - 1] >= '\t' && rest.data[rest.size - 1] <= '\r')))
        rest.size--;
    return rest;
}

/* Why text that the machine could not parse is no number: for certain, or only in its own terms. */
static struct value refuse_number(struct slice text, bool is_float) {
    size_t digits = 0, points = 0, exponents = 0;
    bool wrong = false;

    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool after_exponent = is_float && i && (text.data[i - 1] | ('a' - 'A')) == 'e';

        if (byte > '~' || byte < ' ' || byte == '_')
            return BAIL;
        if (byte >= '0' && byte <= '9')
            digits++;
        else if (byte == '+' || byte == '-')
            wrong |= i && !after_exponent;
        else if (byte == '.')
            wrong |= !is_float || points++;
        else
            wrong |= !is_float || (byte | ('a' - 'A')) != 'e' || exponents++;
    }

    /* These end "inf", "nan" and "infinity". */
    if (is_float && !digits && text.size && strchr("fFnNyY", text.data[text.size - 1]))
        return BAIL;
    return wrong || !digits ? RAISE(VALUE_ERROR) : BAIL;
}

struct value arithmetic_int(struct value value) {
    int64_t integer;

    if (value.kind == VALUE_STR)
        return number_parse_int(without_blanks(value), &integer)
                   ? value_int(integer)
                   : refuse_number(without_blanks(value), false);
    if (value.kind == VALUE_NONE)
        return RAISE(TYPE_ERROR);
    if (value.kind == VALUE_FLOAT)
        return truncate_float(value.real);
    if (value.kind == VALUE_DECIMAL)
        return decimal_to_int(value, ROUND_DOWN);
    return is_integer(value) ? value_int(value.integer) : ip_int(value);
}

struct value arithmetic_float(struct value value) {
    double real;

    if (value.kind == VALUE_STR)
        return number_parse_float(without_blanks(value), &real)
                   ? value_float(real)
                   : refuse_number(without_blanks(value), true);
    if (value.kind == VALUE_NONE)
        return RAISE(TYPE_ERROR);
    if (value.kind == VALUE_DECIMAL)
        return decimal_to_float(value);
    return is_number(value) ? value_float(real_of(value)) : BAIL;
}

/* What %f formats: a Decimal's float, and not its own digits. */
static struct value to_real(const struct call *call) {
    return arithmetic_float(call->arguments[0]);
}

static struct value int_in_base(const struct call *call) {
    struct slice text = without_blanks(call->arguments[0]);
    int64_t base = call->arguments[1].integer;
    bool negative = text.size && *text.data == '-';

    if (negative || (text.size && *text.data == '+'))
        text = (struct slice){text.data + 1, text.size - 1};

    bool prefixed = base == 16 && text.size > 2 && memcmp(text.data, "0x", 2) == 0;
    int64_t integer = 0;

    if (base < 2 || base > MOST_BASE || text.size == 0 || text.size > INTEGER_BITS)
        return BAIL;
    for (size_t i = prefixed ? 2 : 0; i < text.size; i++)
        if (digit_value(text.data[i]) >= base || __builtin_mul_overflow(integer, base, &integer) ||
            __builtin_add_overflow(integer, digit_value(text.data[i]), &integer))
            return BAIL;
    return value_int(negative ? -integer : integer);
}

static struct value to_whole(const struct call *call) {
    struct value a = call->arguments[0];
    static const enum rounding ROUNDINGS[] = {[FUNCTION_FLOOR] = ROUND_FLOOR,
                                              [FUNCTION_CEIL] = ROUND_CEILING,
                                              [FUNCTION_TRUNC] = ROUND_DOWN,
                                              [FUNCTION_NEAREST] = ROUND_HALF_EVEN};

    if (!is_number(a))
        return a.kind == VALUE_DECIMAL ? decimal_to_int(a, ROUNDINGS[call->variant]) : BAIL;
    return is_integer(a) ? value_int(a.integer) : truncate_float(FUNCTIONS[call->variant](a.real));
}

static struct value round_to_tens(int64_t integer, int64_t places, struct arena *arena) {
    int64_t unit = 1;

    for (; places < 0; places++)
        if (__builtin_mul_overflow(unit, 10, &unit))
            return BAIL;

    int64_t units = integer / unit;
    int64_t twice_rest = 2 * (integer < 0 ? -(integer % unit) : integer % unit);
    if (twice_rest > unit || (twice_rest == unit && units % 2))
        units += integer < 0 ? -1 : 1;
    return arithmetic_multiply(value_int(units), value_int(unit), arena);
}

static struct value round_number(const struct call *call) {
    struct value a = call->arguments[0];
    struct value places = call->arguments[1];
    double rounded;

    if (places.kind == VALUE_NONE)
        return to_whole(call);
    if (!is_number(a))
        return a.kind == VALUE_DECIMAL && places.integer > INT64_MIN
                   ? decimal_quantize(a, -places.integer, ROUND_HALF_EVEN)
                   : BAIL;
    if (is_integer(a))
        return round_to_tens(a.integer, places.integer, call->arena);
    return number_round(a.real, places.integer, &rounded) ? value_float(rounded) : BAIL;
}

static struct value apply_function(const struct call *call) {
    return if_finite(FUNCTIONS[call->variant](real_of(call->arguments[0])));
}

static struct value arc_tangent(const struct call *call) {
    return if_finite(atan2(real_of(call->arguments[0]), real_of(call->arguments[1])));
}

/* The variant has a bit for each class of float that passes. */
static struct value classify(const struct call *call) {
    return value_bool(call->variant >> fpclassify(real_of(call->arguments[0])) & 1);
}

const struct primitive arithmetic_primitives[] = {
    {"add_in_place", "..", add_in_place, 0},
    {"immutable", ".", immutable, 0},
    {"number", "n", number, 0},
    {"real", "q", to_real, 0},
    {"divide", "qq", divide, 0},
    {"floor_divide", "qq", divide_down, false},
    {"modulo", "qq", divide_down, true},
    {"multiply_modulo", "iiii", multiply_modulo, 0},
    {"power", "nn", power, 0},
    {"and", "..", bitwise, '&'},
    {"or", "..", bitwise, '|'},
    {"xor", "..", bitwise, '^'},
    {"shift_left", "ii", shift, '<'},
    {"shift_right", "ii", shift, '>'},
    {"invert", "i", invert, 0},
    {"negative", "q", change_sign, '-'},
    {"positive", "q", change_sign, '+'},
    {"abs", "q", change_sign, '|'},
    {"int_in_base", "si", int_in_base, 0},
    {"round", "qI", round_number, FUNCTION_NEAREST},
    {"floor", "q", to_whole, FUNCTION_FLOOR},
    {"ceil", "q", to_whole, FUNCTION_CEIL},
    {"trunc", "q", to_whole, FUNCTION_TRUNC},
    {"sqrt", "n", apply_function, FUNCTION_SQRT},
    {"exp", "n", apply_function, FUNCTION_EXP},
    {"log", "n", apply_function, FUNCTION_LOG},
    {"log2", "n", apply_function, FUNCTION_LOG2},
    {"log10", "n", apply_function, FUNCTION_LOG10},
    {"sin", "n", apply_function, FUNCTION_SIN},
    {"cos", "n", apply_function, FUNCTION_COS},
    {"tan", "n", apply_function, FUNCTION_TAN},
    {"asin", "n", apply_function, FUNCTION_ASIN},
    {"acos", "n", apply_function, FUNCTION_ACOS},
    {"atan", "n", apply_function, FUNCTION_ATAN},
    {"tanh", "n", apply_function, FUNCTION_TANH},
    {"fabs", "n", apply_function, FUNCTION_FABS},
    {"atan2", "nn", arc_tangent, 0},
    {"isnan", "n", classify, 1 << FP_NAN},
    {"isinf", "n", classify, 1 << FP_INFINITE},
    {"isfinite", "n", classify, ~(1 << FP_NAN | 1 << FP_INFINITE)},
    {0},
};
