#include "native/library/exact_sum.h"

#include <float.h>
#include <math.h>

typedef unsigned __int128 uint128;

enum {
    LIMB_BITS = 64,
    FRACTION_LIMBS = 3, /* enough to leave any quotient KEPT_BITS */
    LIMBS = FRACTION_LIMBS + 4,
    SUM_BITS = 126,
    KEPT_BITS = 120 /* so that a square root has a few more than a double */
};

/* A number with a fixed point, its lowest limb first. */
struct wide {
    uint64_t limbs[LIMBS];
};

/* digits * 2**exponent */
struct binary {
    int64_t digits;
    int exponent;
};

struct scale {
    int exponent; /* of the lowest bit in any of the numbers */
    bool all_ints;
};

static int bit_length(uint64_t bits) {
    return bits ? LIMB_BITS - __builtin_clzll(bits) : 0;
}

static struct binary binary_of(struct value number) {
    const int places = DBL_MANT_DIG - 1;
    const int64_t unit = INT64_C(1) << places;

    if (number.kind == VALUE_INT || number.real == 0)
        return (struct binary){number.kind == VALUE_INT ? number.integer : 0, 0};

    int64_t digits = (number.integer & (unit - 1)) | unit;
    int biased = (int)((number.integer & INT64_MAX) >> places);
    int zeros = __builtin_ctzll((uint64_t)digits);

    digits >>= zeros;
    return (struct binary){number.real < 0 ? -digits : digits,
                           biased - (DBL_MAX_EXP - 1) - places + zeros};
}

/* Infinities, NaNs and subnormals all have exponents that are out of range. */
static bool find_scale(struct value numbers, struct scale *scale) {
    int highest = 0;

    *scale = (struct scale){0, true};
    for (size_t i = 0; i < numbers.size; i++) {
        struct value number = numbers.items[i];

        if (number.kind != VALUE_INT && number.kind != VALUE_FLOAT)
            return false;

        struct binary binary = binary_of(number);
        uint64_t size = binary.digits < 0 ? -(uint64_t)binary.digits : (uint64_t)binary.digits;

        scale->all_ints &= number.kind == VALUE_INT;
        scale->exponent = MIN(scale->exponent, binary.exponent);
        highest = MAX(highest, binary.exponent + bit_length(size));
    }
    return is_sequence(numbers) && highest - scale->exponent + bit_length(numbers.size) <= SUM_BITS;
}

static __int128 scaled(struct value number, struct scale scale) {
    struct binary binary = binary_of(number);

    return binary.digits * ((__int128)1 << (binary.exponent - scale.exponent));
}

static __int128 add_up(struct value numbers, struct scale scale) {
    __int128 total = 0;

    for (size_t i = 0; i < numbers.size; i++)
        total += scaled(numbers.items[i], scale);
    return total;
}

static uint128 magnitude(__int128 number) {
    return (uint128)(number < 0 ? -number : number);
}

/* Adds a number that is shifted left by whole limbs. */
static void wide_add(struct wide *wide, uint128 addend, size_t shift) {
    for (size_t i = FRACTION_LIMBS + shift; i < LIMBS && addend; i++) {
        bool carry = __builtin_add_overflow(wide->limbs[i], (uint64_t)addend, &wide->limbs[i]);

        addend = (addend >> LIMB_BITS) + carry;
    }
}

static void wide_add_square(struct wide *wide, uint128 number) {
    uint128 low = (uint64_t)number;
    uint128 high = number >> LIMB_BITS;

    wide_add(wide, low * low, 0);
    wide_add(wide, 2 * high * low, 1);
    wide_add(wide, high * high, 2);
}

static void wide_multiply(struct wide *wide, uint64_t factor) {
    uint128 carry = 0;

    for (size_t i = 0; i < LIMBS; i++, carry >>= LIMB_BITS) {
        carry += (uint128)wide->limbs[i] * factor;
        wide->limbs[i] = (uint64_t)carry;
    }
}

static void wide_subtract(struct wide *wide, const struct wide *less) {
    bool borrow = false;

    for (size_t i = 0; i < LIMBS; i++) {
        uint128 rest = (uint128)wide->limbs[i] - less->limbs[i] - borrow;

        wide->limbs[i] = (uint64_t)rest;
        borrow = rest >> LIMB_BITS;
    }
}

/* What does not come out even sets the lowest bit, which is all that rounding needs to know. */
static void wide_divide(struct wide *wide, uint64_t divisor) {
    uint128 rest = 0;

    for (size_t i = LIMBS; i-- > 0;) {
        rest = rest << LIMB_BITS | wide->limbs[i];
        wide->limbs[i] = (uint64_t)(rest / divisor);
        rest -= (uint128)wide->limbs[i] * divisor;
    }
    wide->limbs[0] |= rest != 0;
}

/* Its highest KEPT_BITS or so, on the same terms. Adds the bits dropped, an even number. */
static uint128 wide_leading(const struct wide *wide, int *exponent) {
    int length = 0;
    uint128 kept = 0;

    for (int i = 0; i < LIMBS; i++)
        length = wide->limbs[i] ? i * LIMB_BITS + bit_length(wide->limbs[i]) : length;

    int dropped = MAX(length - KEPT_BITS, 0) & ~1;
    for (int i = 0; i * LIMB_BITS < length; i++) {
        uint64_t limb = wide->limbs[i];
        int shift = i * LIMB_BITS - dropped;

        if (shift >= 0)
            kept |= (uint128)limb << shift;
        else if (shift > -LIMB_BITS)
            kept |= limb >> -shift | (limb << (LIMB_BITS + shift) != 0);
        else
            kept |= limb != 0;
    }
    *exponent += dropped;
    return kept;
}

/* On the same terms again. One of Newton's steps from a double's guess is at most one too high. */
static uint128 square_root(uint128 square) {
    uint128 root = (uint128)sqrt((double)square);

    if (root == 0)
        return 0;
    root = (root + square / root) / 2;
    root -= root * root > square;
    return root | (root * root != square);
}

/* wide * 2**exponent / divisor */
static struct value round_quotient(struct wide *wide, int exponent, uint64_t divisor,
                                   enum exact_form form, struct scale scale) {
    const uint64_t *whole = &wide->limbs[FRACTION_LIMBS];

    wide_divide(wide, divisor);
    if (form == EXACT_NUMBER && scale.all_ints && !(whole[-3] | whole[-2] | whole[-1]))
        return whole[0] > INT64_MAX || whole[1] || whole[2] ? BAIL : value_int((int64_t)whole[0]);

    exponent -= FRACTION_LIMBS * LIMB_BITS;
    uint128 digits = wide_leading(wide, &exponent);
    return value_float(form == EXACT_ROOT ? ldexp((double)square_root(digits), exponent / 2)
                                          : ldexp((double)digits, exponent));
}

struct value exact_sum(struct value numbers, uint64_t divisor, enum exact_form form) {
    struct wide wide = {0};
    struct scale scale;

    if (!divisor || !find_scale(numbers, &scale))
        return BAIL;

    __int128 total = add_up(numbers, scale);
    wide_add(&wide, magnitude(total), 0);

    struct value result = round_quotient(&wide, scale.exponent, divisor, form, scale);
    if (total >= 0 || is_bail(result))
        return result;
    return result.kind == VALUE_INT ? value_int(-result.integer) : value_float(-result.real);
}

struct value exact_deviation(struct value numbers, uint64_t divisor, enum exact_form form) {
    struct wide squares = {0};
    struct wide squared_total = {0};
    struct scale scale;

    if (!divisor || !numbers.size || !find_scale(numbers, &scale))
        return BAIL;
    for (size_t i = 0; i < numbers.size; i++)
        wide_add_square(&squares, magnitude(scaled(numbers.items[i], scale)));
    wide_add_square(&squared_total, magnitude(add_up(numbers, scale)));
    wide_multiply(&squares, numbers.size);
    wide_subtract(&squares, &squared_total);
    return round_quotient(&squares, 2 * scale.exponent, divisor * numbers.size, form, scale);
}
