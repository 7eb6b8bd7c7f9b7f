#include "native/types/decimal_text.h"

#include <strings.h>

#include "format/number.h"

enum {
    WORD_DIGITS = 18,
    MOST_LEADING_ZEROS = 6, /* before str() turns to an exponent */
    LONGEST_TEXT = 1000
};

/* What does not parse here may yet be a NaN or an infinity, or have underscores or other digits. */
static struct value refuse(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] & 0x80 || text.data[i] == '_')
            return BAIL;
    for (size_t i = 0; i + 3 <= text.size; i++)
        if (strncasecmp(text.data + i, "nan", 3) == 0 || strncasecmp(text.data + i, "inf", 3) == 0)
            return BAIL;
    return RAISE(INVALID_OPERATION);
}

static bool is_blank(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static const char *take_sign(const char *at, const char *end, bool *negative) {
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

/* A number that is too large stays so, and does not overflow. */
static inline const char *take_digits(const char *at, const char *end, coefficient_t *number) {
    for (; at < end && is_digit(*at); at++)
        if (LIKELY(*number < DECIMAL_LIMIT))
            *number = *number * 10 + (unsigned)(*at - '0');
    return at;
}

static struct value parse_any(struct slice text) {
    const char *at = text.data, *end = at + text.size;
    struct decimal decimal = {0};

    if (text.size > LONGEST_TEXT)
        return BAIL;
    while (at < end && is_blank(*at))
        at++;
    while (at < end && is_blank(end[-1]))
        end--;

    const char *start = take_sign(at, end, &decimal.negative);
    const char *point = at = take_digits(start, end, &decimal.coefficient);
    if (at < end && *at == '.') {
        at = take_digits(at + 1, end, &decimal.coefficient);
        decimal.exponent = (int)(point + 1 - at);
    }
    if (point == start && decimal.exponent == 0)
        return refuse(text);

    if (at < end && (*at == 'e' || *at == 'E')) {
        coefficient_t written = 0;
        bool negative;

        start = take_sign(at + 1, end, &negative);
        at = take_digits(start, end, &written);
        if (at == start)
            return refuse(text);
        decimal.exponent += (int)MIN(written, INT16_MAX) * (negative ? -1 : 1);
    }
    if (at < end)
        return refuse(text);
    return decimal_fits(decimal) ? value_decimal(decimal) : BAIL;
}

/* Most are a few digits with a point among them, and need only one word. */
struct value decimal_parse(struct slice text) {
    size_t point = text.size;
    uint64_t number = 0;

    if (text.size < 2 || text.size > WORD_DIGITS)
        return parse_any(text);
    for (size_t i = 0; i < text.size; i++) {
        if (is_digit(text.data[i]))
            number = 10 * number + (unsigned)(text.data[i] - '0');
        else if (text.data[i] == '.' && point == text.size)
            point = i;
        else
            return parse_any(text);
    }
    return value_decimal(
        (struct decimal){number, point < text.size ? -(int)(text.size - point - 1) : 0, false});
}

static size_t write_digits(coefficient_t number, char *out) {
    const uint64_t word = UINT64_C(1000000000000000000);
    char low[NUMBER_ROOM];

    if (number < word)
        return number_format_int((int64_t)number, out);

    size_t size = number_format_int((int64_t)(number / word), out);
    number_format_int((int64_t)(number % word) + word, low); /* a 1 keeps its leading zeros */
    memcpy(out + size, low + 1, WORD_DIGITS);
    return size + WORD_DIGITS;
}

/* `whole` digits come before the point. That may be fewer than none, or more than there are. */
static char *put_with_point(char *out, const char *digits, int count, int whole) {
    if (whole <= 0) {
        out = mempcpy(out, "0.", 2);
        memset(out, '0', (size_t)-whole);
        return mempcpy(out - whole, digits, (size_t)count);
    }
    out = mempcpy(out, digits, (size_t)MIN(whole, count));
    if (whole >= count)
        return (char *)memset(out, '0', (size_t)(whole - count)) + whole - count;
    *out++ = '.';
    return mempcpy(out, digits + whole, (size_t)(count - whole));
}

size_t decimal_format_fixed(struct decimal decimal, char *out) {
    char digits[DECIMAL_ROOM];
    int count = (int)write_digits(decimal.coefficient, digits);
    int exponent = decimal.coefficient ? decimal.exponent : MIN(decimal.exponent, 0);

    return (size_t)(put_with_point(out, digits, count, count + exponent) - out);
}

size_t decimal_format_str(struct decimal decimal, char *out) {
    char digits[DECIMAL_ROOM], *at = out;
    int count = (int)write_digits(decimal.coefficient, digits), whole = count + decimal.exponent;

    if (decimal.negative)
        *at++ = '-';
    if (decimal.exponent <= 0 && whole > -MOST_LEADING_ZEROS)
        return (size_t)(put_with_point(at, digits, count, whole) - out);

    at = put_with_point(at, digits, count, 1);
    at = mempcpy(at, whole > 0 ? "E+" : "E-", 2);
    at = mempcpy(at, digits, number_format_int(whole > 0 ? whole - 1 : 1 - whole, digits));
    return (size_t)(at - out);
}
