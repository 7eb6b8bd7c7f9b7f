/*
 * Decimal conversion. Everyday magnitudes are done exactly in 128-bit integers. The rest goes to
 * the C library, in spellings without a decimal point, which is all that a locale can change.
 */
#include "format/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 wide;

enum {
    MANTISSA_BITS = 52,
    EXPONENT_BIAS = 1075,   /* of the mantissa as an integer */
    SAFE_DIGITS = 15,       /* decimals this short never share a double */
    ENOUGH_DIGITS = 17,     /* to tell any two doubles apart */
    MOST_PLACES = 22,       /* 10**22 is a double, and times a mantissa it fits in 128 bits */
    MOST_WORD_DIGITS = 19,  /* that always fit in 64 bits */
    MOST_PARSED_SIZE = 100, /* of a float's text */
    MOST_EXPONENT_DIGITS = 4,
    LEAST_PLAIN_POINT = -3, /* repr() uses an exponent outside these */
    MOST_PLAIN_POINT = 16
};

static const uint64_t HIDDEN_BIT = UINT64_C(1) << MANTISSA_BITS;

static const double POWERS[MOST_PLACES + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                               1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                               1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10**exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* A double times a power of ten, to the nearest integer. */
struct product {
    wide nearest;
    wide error, spacing; /* from the true product, and between doubles, in the same units */
    bool tie, uneven;    /* uneven: the next double down is nearer than the next one up */
};

static size_t format_digits(uint64_t number, char *out) {
    size_t size = 1;

    for (uint64_t bound = 10; size <= MOST_WORD_DIGITS && number >= bound; bound *= 10)
        size++;

    char *end = out + size;
    for (; number >= 100; number /= 100) {
        unsigned pair = (unsigned)(number % 100);

        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    end[-1] = (char)('0' + number % 10);
    if (number >= 10)
        end[-2] = (char)('0' + number / 10);
    return size;
}

size_t number_format_int(int64_t integer, char *out) {
    if (integer >= 0)
        return format_digits((uint64_t)integer, out);
    *out = '-';
    return 1 + format_digits(-(uint64_t)integer, out + 1);
}

static bool multiply(double magnitude, int64_t places, struct product *product) {
    uint64_t bits;

    memcpy(&bits, &magnitude, sizeof bits);
    int shift = EXPONENT_BIAS - (int)(bits >> MANTISSA_BITS);
    if (places < 0 || places > MOST_PLACES || shift < 1 || shift > 126)
        return false;

    uint64_t mantissa = (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
    int64_t first = MIN(places, SAFE_DIGITS);
    wide power = (wide)(uint64_t)(int64_t)POWERS[first] * (uint64_t)(int64_t)POWERS[places - first];
    wide exact = mantissa * power;
    wide one = (wide)1 << shift;
    wide below = exact >> shift;
    wide rest = exact & (one - 1);
    bool tie = 2 * rest == one;
    bool up = 2 * rest > one || (tie && (below & 1));

    *product =
        (struct product){below + up, up ? one - rest : rest, power, tie, mantissa == HIDDEN_BIT};
    return true;
}

bool number_scale(double real, int64_t places, uint64_t *scaled) {
    struct product product = {0};

    if (real == 0 ? places < 0 || places > MOST_PLACES : !multiply(fabs(real), places, &product))
        return false;
    *scaled = (uint64_t)product.nearest;
    return product.nearest <= INT64_MAX;
}

bool number_round(double real, int64_t places, double *rounded) {
    uint64_t scaled;

    if (!number_scale(real, places, &scaled) || scaled > 2 * HIDDEN_BIT)
        return false;
    *rounded = copysign((double)scaled / POWERS[places], real);
    return true;
}

static bool shortest_quickly(double magnitude, struct decimal *decimal) {
    int point = 0; /* digits before it, or minus the zeros after it */

    if (magnitude < 1e-4 || magnitude >= POWERS[SAFE_DIGITS])
        return false;
    while (magnitude >= POWERS[point])
        point++;
    while (point <= 0 && magnitude * POWERS[1 - point] < 1)
        point--;

    for (int digits = SAFE_DIGITS; digits <= ENOUGH_DIGITS; digits++) {
        struct product product;

        if (!multiply(magnitude, digits - point, &product) || product.tie ||
            (product.uneven && product.error) || 2 * product.error == product.spacing)
            return false;
        if (2 * product.error < product.spacing) {
            *decimal = (struct decimal){(uint64_t)product.nearest, point - digits};
            return true;
        }
    }
    return false;
}

static double decimal_to_double(struct decimal decimal) {
    char text[2 * NUMBER_ROOM];
    size_t size = format_digits(decimal.digits, text);

    text[size++] = 'e';
    text[size + number_format_int(decimal.exponent, text + size)] = '\0';
    return strtod(text, NULL);
}

static struct decimal nearest_decimal(double magnitude, int digits) {
    char text[2 * NUMBER_ROOM];
    struct decimal decimal = {0};
    const char *at = text;

    (void)snprintf(text, sizeof text, "%.*e", digits - 1, magnitude);
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
    return decimal;
}

static struct decimal shortest_slowly(double magnitude) {
    for (int digits = isnormal(magnitude) ? SAFE_DIGITS : 1; digits < ENOUGH_DIGITS; digits++) {
        struct decimal decimal = nearest_decimal(magnitude, digits);

        /* Above a power of two, doubles lie twice as far apart, so the farther decimal may do. */
        for (int tries = 0; tries < 2; tries++, decimal.digits++)
            if (decimal_to_double(decimal) == magnitude)
                return decimal;
    }
    return nearest_decimal(magnitude, ENOUGH_DIGITS);
}

static inline void drop_zeros(struct decimal *decimal, uint64_t power, int zeros) {
    while (decimal->digits % power == 0) {
        decimal->digits /= power;
        decimal->exponent += zeros;
    }
}

static char *put(char *out, const char *text, int size) {
    return mempcpy(out, text, (size_t)size);
}

static char *put_decimal(char *out, struct decimal decimal) {
    static const char ZEROS[] = "0000000000000000";
    char digits[NUMBER_ROOM];

    drop_zeros(&decimal, 10000, 4);
    drop_zeros(&decimal, 10, 1);

    int count = (int)format_digits(decimal.digits, digits);
    int point = count + decimal.exponent;
    if (point < LEAST_PLAIN_POINT || point > MOST_PLAIN_POINT) {
        out = put(out, digits, 1);
        if (count > 1)
            out = put(put(out, ".", 1), digits + 1, count - 1);
        out = put(out, point > 0 ? "e+0" : "e-0", abs(point - 1) < 10 ? 3 : 2);
        return out + format_digits((uint64_t)abs(point - 1), out);
    }
    if (point <= 0)
        return put(put(put(out, "0.", 2), ZEROS, -point), digits, count);
    if (point >= count)
        return put(put(put(out, digits, count), ZEROS, point - count), ".0", 2);
    return put(put(put(out, digits, point), ".", 1), digits + point, count - point);
}

size_t number_format_float(double real, char *out) {
    struct decimal decimal;
    char *end = out;

    if (isnan(real))
        return (size_t)(put(out, "nan", 3) - out);
    if (signbit(real))
        *end++ = '-';
    if (real == 0 || isinf(real))
        return (size_t)(put(end, real == 0 ? "0.0" : "inf", 3) - out);

    if (!shortest_quickly(fabs(real), &decimal))
        decimal = shortest_slowly(fabs(real));
    return (size_t)(put_decimal(end, decimal) - out);
}

/* Past MOST_WORD_DIGITS the number wraps, which callers tell by the count. */
static inline const char *take_digits(const char *at, const char *end, uint64_t *number) {
    for (; at < end && (unsigned char)(*at - '0') < 10; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at;
}

static inline const char *skip_sign(struct slice text) {
    return text.data + (text.size && (*text.data == '-' || *text.data == '+'));
}

bool number_parse_int(struct slice text, int64_t *integer) {
    const char *start = skip_sign(text);
    const char *end = text.data + text.size;
    uint64_t number = 0;

    if (start == end || end - start > MOST_WORD_DIGITS || take_digits(start, end, &number) != end ||
        number > INT64_MAX)
        return false;
    *integer = *text.data == '-' ? -(int64_t)number : (int64_t)number;
    return true;
}

/* `mantissa` is digits with perhaps a point, which `exponent` already allows for. */
static __attribute__((noinline)) double parse_slowly(struct slice mantissa, int64_t exponent) {
    char text[MOST_PARSED_SIZE + NUMBER_ROOM];
    size_t size = 0;

    for (size_t i = 0; i < mantissa.size; i++)
        if (mantissa.data[i] != '.')
            text[size++] = mantissa.data[i];
    text[size++] = 'e';
    text[size + number_format_int(exponent, text + size)] = '\0';
    return strtod(text, NULL);
}

bool number_parse_float(struct slice text, double *real) {
    const char *start = skip_sign(text);
    const char *end = text.data + text.size;
    uint64_t number = 0;
    const char *at = take_digits(start, end, &number);
    int64_t count = at - start;
    int64_t places = 0;
    int64_t exponent = 0;

    if (at < end && *at == '.') {
        const char *fraction = at + 1;

        at = take_digits(fraction, end, &number);
        places = at - fraction;
        count += places;
    }
    if (count == 0 || text.size > MOST_PARSED_SIZE)
        return false;
    if (at < end && ((*at != 'e' && *at != 'E') || end - at > MOST_EXPONENT_DIGITS + 2 ||
                     !number_parse_int((struct slice){at + 1, (size_t)(end - at - 1)}, &exponent)))
        return false;
    exponent -= places;

    /* One operation on two exact doubles rounds correctly. */
    double magnitude;
    if (count > MOST_WORD_DIGITS || number > 2 * HIDDEN_BIT || llabs(exponent) > MOST_PLACES)
        magnitude = parse_slowly((struct slice){start, (size_t)(at - start)}, exponent);
    else if (exponent < 0)
        magnitude = (double)(int64_t)number / POWERS[-exponent];
    else
        magnitude = (double)(int64_t)number * POWERS[exponent];
    *real = *text.data == '-' ? -magnitude : magnitude;
    return true;
}
