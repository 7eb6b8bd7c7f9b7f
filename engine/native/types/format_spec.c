/*
 * The format mini-language, as far as
 *
 *     [[fill]align][sign][0][width][grouping][.precision][s d x X o b f F e E g G %]
 */
#include "native/vm/primitive.h"

#include <math.h>
#include <stdio.h>

#include "format/number.h"
#include "native/types/decimal.h"
#include "native/types/decimal_text.h"
#include "native/types/repr.h"
#include "native/types/text.h"
#include "native/types/text_index.h"
#include "native/types/time_format.h"
#include "native/types/utf8.h"

enum {
    NO_PRECISION = -1,
    USUAL_PRECISION = 6,
    MOST_PRECISION = 60, /* for a number */
    MOST_COUNT = 1 << 20,
    DIGITS_ROOM = 400, /* for the largest double at that precision */
    GROUP_DIGITS = 3
};

struct layout {
    struct slice fill;
    char align, sign, grouping, type; /* 0 where not given */
    bool zeros;
    int width, precision;
};

/* Takes the next byte if it is one of these. */
static char take_one_of(struct slice *rest, const char *choices) {
    char byte = rest->size ? *rest->data : '\0';

    if (!byte || !strchr(choices, byte))
        return '\0';
    *rest = (struct slice){rest->data + 1, rest->size - 1};
    return byte;
}

/* A number that is too large is left half read, so that the whole is refused. */
static int take_count(struct slice *rest) {
    int count = 0;

    for (char digit; count < MOST_COUNT && (digit = take_one_of(rest, "0123456789"));)
        count = 10 * count + digit - '0';
    return count;
}

static bool parse_layout(struct slice rest, struct layout *layout) {
    size_t fill_size = utf8_width(*rest.data);
    struct slice after_fill = {rest.data + fill_size, rest.size - fill_size};

    *layout = (struct layout){.align = take_one_of(&after_fill, "<>^="), .precision = NO_PRECISION};
    if (layout->align) {
        layout->fill = (struct slice){rest.data, fill_size};
        rest = after_fill;
    } else {
        layout->align = take_one_of(&rest, "<>^=");
    }
    layout->sign = take_one_of(&rest, "+- ");
    layout->zeros = !layout->fill.size && take_one_of(&rest, "0");
    if (!layout->fill.size)
        layout->fill = slice_of(layout->zeros ? "0" : " ");
    layout->width = take_count(&rest);
    layout->grouping = take_one_of(&rest, ",_");

    if (take_one_of(&rest, ".")) {
        size_t before = rest.size;

        layout->precision = take_count(&rest);
        if (rest.size == before)
            return false;
    }
    layout->type = take_one_of(&rest, "sdxXobfFeEgG%");
    return rest.size == 0;
}

static struct value align(const struct layout *layout, const char *sign, struct value body,
                          struct arena *arena) {
    size_t length = strlen(sign) + text_length(body);
    size_t missing = MAX((size_t)layout->width, length) - length;
    size_t left = layout->align == '^' ? missing / 2 : missing;
    struct writer out = {.arena = arena};

    if (layout->align == '<')
        left = 0;
    writer_put_text(&out, layout->align == '=' ? sign : "");
    writer_repeat(&out, layout->fill, left);
    writer_put_text(&out, layout->align == '=' ? "" : sign);
    writer_put(&out, value_slice(body));
    writer_repeat(&out, layout->fill, missing - left);
    return writer_finish(&out);
}

static struct value format_text(struct value text, struct layout layout, struct arena *arena) {
    if ((layout.type && layout.type != 's') || layout.sign || layout.grouping ||
        layout.align == '=')
        return BAIL;
    if (layout.precision != NO_PRECISION)
        text = value_part(text, 0, text_offset(text, (size_t)layout.precision));
    if (!layout.align)
        layout.align = '<';
    return align(&layout, "", text, arena);
}

/* The functions that write a magnitude give its size, or 0 to fail. */

static size_t write_integer(uint64_t magnitude, const struct layout *layout, char *out) {
    const char *digits = layout->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    unsigned base = 10;
    size_t size = 1;

    if (layout->type && layout->type != 'd')
        base = layout->type == 'b' ? 2 : layout->type == 'o' ? 8 : 16;
    if (layout->precision != NO_PRECISION || (layout->grouping && base != 10))
        return 0;
    for (uint64_t rest = magnitude / base; rest; rest /= base)
        size++;
    for (size_t i = size; i-- > 0; magnitude /= base)
        out[i] = digits[magnitude % base];
    return size;
}

static size_t write_fixed(uint64_t scaled, size_t places, char *out) {
    char digits[NUMBER_ROOM];
    size_t count = number_format_int((int64_t)scaled, digits);
    size_t size = MAX(count, places + 1);

    memset(out, '0', size - count);
    memcpy(out + size - count, digits, count);
    if (places == 0)
        return size;
    memmove(out + size - places + 1, out + size - places, places);
    out[size - places] = '.';
    return size + 1;
}

static size_t write_by_library(double magnitude, char type, int precision, char *out) {
    int size;

    if (type == 'e' || type == 'E')
        size = snprintf(out, DIGITS_ROOM, type == 'e' ? "%.*e" : "%.*E", precision, magnitude);
    else if (type == 'g' || type == 'G')
        size = snprintf(out, DIGITS_ROOM, type == 'g' ? "%.*g" : "%.*G", precision, magnitude);
    else
        size = snprintf(out, DIGITS_ROOM, "%.*f", precision, magnitude);

    /* Anything else is a locale's own point. */
    return strspn(out, "0123456789.eE+-") == (size_t)size ? (size_t)size : 0;
}

static size_t write_float(double magnitude, const struct layout *layout, char *out) {
    int precision = layout->precision == NO_PRECISION ? USUAL_PRECISION : layout->precision;
    uint64_t scaled;
    size_t size;

    if (layout->type == '%')
        magnitude *= 100;
    if (!isfinite(magnitude) || precision > MOST_PRECISION)
        return 0;
    if (!layout->type)
        return layout->precision == NO_PRECISION ? number_format_float(magnitude, out) : 0;

    if (strchr("fF%", layout->type) && number_scale(magnitude, precision, &scaled))
        size = write_fixed(scaled, (size_t)precision, out);
    else
        size = write_by_library(magnitude, layout->type, precision, out);
    if (size && layout->type == '%')
        out[size++] = '%';
    return size;
}

static struct value group_digits(const char *digits, size_t size, char mark, struct arena *arena) {
    char *text = arena_allocate(arena, 2 * size);
    size_t whole = 0;
    size_t used = 0;

    while (whole < size && digits[whole] >= '0' && digits[whole] <= '9')
        whole++;
    for (size_t i = 0; i < size; i++) {
        if (mark && i && i < whole && (whole - i) % GROUP_DIGITS == 0)
            text[used++] = mark;
        text[used++] = digits[i];
    }
    return value_str(text, used, VALUE_ASCII);
}

static size_t write_decimal(struct value decimal, const struct layout *layout, char *out) {
    struct decimal magnitude = decimal_of(decimal);
    bool percent = layout->type == '%';

    if (!decimal_context_is_default || layout->grouping == '_' ||
        layout->precision > MOST_PRECISION)
        return 0;
    magnitude.negative = false;
    if (!layout->type)
        return layout->precision == NO_PRECISION ? decimal_format_str(magnitude, out) : 0;
    if (!strchr("fF%", layout->type))
        return 0;

    magnitude.exponent += percent ? 2 : 0;
    if (layout->precision != NO_PRECISION) {
        decimal = decimal_quantize(value_decimal(magnitude), -layout->precision, ROUND_HALF_EVEN);
        if (is_bail(decimal))
            return 0;
        magnitude = decimal_of(decimal);
    }

    size_t size = decimal_format_fixed(magnitude, out);
    out[size] = '%';
    return size + percent;
}

static struct value format_number(struct value number, struct layout layout, struct arena *arena) {
    bool whole_type = layout.type && strchr("dxXob", layout.type);
    bool is_decimal = number.kind == VALUE_DECIMAL;
    bool negative = is_decimal ? decimal_of(number).negative : signbit(real_of(number));
    char sign[] = {layout.sign == '-' ? '\0' : layout.sign, '\0'};
    char digits[DIGITS_ROOM];
    size_t size = 0;

    if (is_decimal && layout.align && layout.zeros)
        return BAIL;
    if (!layout.align)
        layout.align = layout.zeros ? '=' : '>';
    if (layout.type == 's' || (layout.grouping && layout.align == '='))
        return BAIL;

    if (is_integer(number) && (whole_type || !layout.type))
        size = write_integer(negative ? -(uint64_t)number.integer : (uint64_t)number.integer,
                             &layout, digits);
    else if (is_decimal)
        size = write_decimal(number, &layout, digits);
    else if (!whole_type)
        size = write_float(fabs(real_of(number)), &layout, digits);
    if (size == 0)
        return BAIL;
    return align(&layout, negative ? "-" : sign, group_digits(digits, size, layout.grouping, arena),
                 arena);
}

static struct value format(const struct call *call) {
    struct value value = call->arguments[0];
    struct layout layout;

    if (call->arguments[1].size == 0)
        return repr_str(value, call->arena);
    if (value.kind == VALUE_DATE || value.kind == VALUE_DATETIME)
        return time_format(value, call->arguments[1], call->arena);
    if (!parse_layout(value_slice(call->arguments[1]), &layout))
        return BAIL;
    if (value.kind == VALUE_STR)
        return format_text(value, layout, call->arena);
    return is_number(value) || value.kind == VALUE_DECIMAL
               ? format_number(value, layout, call->arena)
               : BAIL;
}

/* The right side of %, as a tuple of as many items as the template has fields. */
static struct value percent_arguments(const struct call *call) {
    struct value given = call->arguments[0];

    if (given.kind != VALUE_TUPLE)
        given = value_items(VALUE_TUPLE, arena_copy(call->arena, &given, sizeof given), 1);
    return given.size == call->arguments[1].integer ? given : BAIL;
}

const struct primitive format_primitives[] = {
    {"format", ".s", format, 0},
    {"percent_arguments", ".i", percent_arguments, 0},
    {0},
};
