/*
 * One walk writes both Python's notation and JSON, which differ only in spelling. This JSON is
 * json.dumps() with its options, as one value in an arena. exec/render_json.c cannot use it: that
 * streams groups larger than memory, and has no json.dumps() to fall back on.
 */
#include "native/types/repr.h"

#include <math.h>
#include <stdio.h>

#include "format/number.h"
#include "native/types/cell.h"
#include "native/types/decimal.h"
#include "native/types/decimal_text.h"
#include "native/types/ip_address.h"
#include "native/types/list_sort.h"
#include "native/types/text.h"
#include "native/types/time_format.h"
#include "native/types/unicode.h"
#include "native/types/utf8.h"

enum {
    FIRST_ASTRAL = 0x10000,
    DELETE = 0x7f
};

struct printer {
    struct writer out;
    bool json, only_ascii, sort_keys;
    struct slice comma, colon;
};

static void put_escape(struct writer *out, char letter, int digits, uint32_t code) {
    char text[NUMBER_ROOM];

    (void)snprintf(text, sizeof text, "\\%c%0*x", letter, digits, code);
    writer_put_text(out, text);
}

static void put_unprintable(struct printer *printer, uint32_t code) {
    static const char CONTROLS[] = "\t\n\r\b\f";
    const char *control = code < ' ' ? memchr(CONTROLS, (int)code, printer->json ? 5 : 3) : NULL;
    struct writer *out = &printer->out;

    if (control) {
        writer_put(out, (struct slice){(char[]){'\\', "tnrbf"[control - CONTROLS]}, 2});
    } else if (!printer->json && code <= UINT8_MAX) {
        put_escape(out, 'x', 2, code);
    } else if (code < FIRST_ASTRAL) {
        put_escape(out, 'u', 4, code);
    } else if (!printer->json) {
        put_escape(out, 'U', 8, code);
    } else {
        put_escape(out, 'u', 4, 0xd800 | (code - FIRST_ASTRAL) >> 10);
        put_escape(out, 'u', 4, 0xdc00 | (code & 0x3ff));
    }
}

static bool is_printable(struct printer *printer, uint32_t code) {
    if (code < DELETE)
        return code >= ' ';
    if (printer->json)
        return !printer->only_ascii;

    unsigned traits = unicode_traits(code);
    printer->out.failed |= !traits;
    return traits & TRAIT_PRINTABLE;
}

static char choose_quote(struct value text) {
    return memchr(text.text, '\'', text.size) && !memchr(text.text, '"', text.size) ? '"' : '\'';
}

/* The offset of the first byte from `at` on that may need an escape, or else the size. */
static size_t skip_plain(struct value text, size_t at, char quote) {
    for (; at < text.size; at += sizeof(sixteen)) {
        sixteen bytes = sixteen_at(text.text + at);
        unsigned special =
            sixteen_mask((sixteen)((bytes < ' ') | (bytes >= (unsigned char)DELETE) |
                                   (bytes == '\\') | (bytes == (unsigned char)quote)));

        if (special)
            return MIN(at + (size_t)__builtin_ctz(special), text.size);
    }
    return text.size;
}

static void put_string(struct printer *printer, struct value text) {
    const char quote[] = {(char)(printer->json ? '"' : choose_quote(text)), '\0'};
    size_t written = 0;

    writer_put_text(&printer->out, quote);
    for (size_t at = 0; (at = skip_plain(text, at, *quote)) < text.size;) {
        size_t start = at;
        uint32_t code = utf8_take(text.text, &at);
        bool quoted = code == '\\' || code == (uint32_t)*quote;

        if (!quoted && is_printable(printer, code))
            continue;
        writer_put(&printer->out, value_slice(value_part(text, written, start)));
        if (quoted)
            writer_put_text(&printer->out, "\\");
        else
            put_unprintable(printer, code);
        written = quoted ? start : at;
    }
    writer_put(&printer->out, value_slice(value_part(text, written, text.size)));
    writer_put_text(&printer->out, quote);
}

static void put_bytes(struct printer *printer, struct value bytes) {
    char quote = choose_quote(bytes);

    writer_put(&printer->out, (struct slice){(char[]){'b', quote}, 2});
    for (const char *at = bytes.text; at < bytes.text + bytes.size; at++) {
        unsigned char code = (unsigned char)*at;

        if (*at == '\\' || *at == quote)
            writer_put_text(&printer->out, "\\");
        if (code >= ' ' && code < DELETE)
            writer_put(&printer->out, (struct slice){at, 1});
        else
            put_unprintable(printer, code);
    }
    writer_put(&printer->out, (struct slice){&quote, 1});
}

static size_t format_number(struct value number, char *out) {
    return number.kind == VALUE_INT ? number_format_int(number.integer, out)
                                    : number_format_float(number.real, out);
}

size_t repr_scalar(struct value value, char *out) {
    return value_is_time(value) ? time_format_str(value, out)
                                : decimal_format_str(decimal_of(value), out);
}

struct value repr_scalar_str(struct value value, struct arena *arena) {
    char text[SCALAR_ROOM];
    size_t size = repr_scalar(value, text);

    return value_str(arena_copy(arena, text, size), size, VALUE_ASCII);
}

static void put_scalar(struct writer *out, struct value value) {
    char text[SCALAR_ROOM];

    if (value_is_time(value)) {
        writer_put(out, (struct slice){text, time_format_repr(value, text)});
        return;
    }
    out->failed |= !decimal_context_is_default;
    writer_put_text(out, "Decimal('");
    writer_put(out, (struct slice){text, repr_scalar(value, text)});
    writer_put_text(out, "')");
}

static void put_value(struct printer *printer, struct value value, int depth);

/* JSON's keys are strings, whatever they were. */
static void put_key(struct printer *printer, struct value key, int depth) {
    const char *quote = printer->json && key.kind != VALUE_STR ? "\"" : "";

    printer->out.failed |= printer->json && !is_scalar(key);
    writer_put_text(&printer->out, quote);
    put_value(printer, key, depth);
    writer_put_text(&printer->out, quote);
    writer_put(&printer->out, printer->colon);
}

static void put_container(struct printer *printer, struct value container, int depth) {
    bool dict = container.kind == VALUE_DICT;
    bool tuple = container.kind == VALUE_TUPLE && !printer->json;
    const char *brackets = tuple ? "()" : "[]";

    if (dict)
        brackets = "{}";
    printer->out.failed |= depth == VALUE_MOST_DEPTH;
    writer_put(&printer->out, (struct slice){brackets, 1});
    for (size_t i = 0; i < container.size && !printer->out.failed; i++) {
        if (i)
            writer_put(&printer->out, printer->comma);
        if (dict)
            put_key(printer, container.items[2 * i], depth + 1);
        put_value(printer, container.items[dict ? 2 * i + 1 : i], depth + 1);
    }
    if (tuple && container.size == 1)
        writer_put_text(&printer->out, ",");
    writer_put_text(&printer->out, brackets + 1);
}

static void put_sorted(struct printer *printer, struct value dict, int depth) {
    struct arena *arena = printer->out.arena;
    struct value pairs = value_sequence(VALUE_LIST, dict.size, arena);

    for (size_t i = 0; i < dict.size; i++)
        pairs.items[i] = value_items(VALUE_TUPLE, &dict.items[2 * i], 2);
    pairs = sort_by(pairs, pairs, false, arena);
    printer->out.failed |= is_bail(pairs);

    dict = value_items(VALUE_DICT, items_new(2 * (size_t)pairs.size, arena), pairs.size);
    for (size_t i = 0; i < pairs.size; i++)
        memcpy(&dict.items[2 * i], pairs.items[i].items, 2 * sizeof *dict.items);
    put_container(printer, dict, depth);
}

static void put_value(struct printer *printer, struct value value, int depth) {
    static const char *const BOOLS[2][2] = {{"False", "True"}, {"false", "true"}};
    struct writer *out = &printer->out;
    char digits[NUMBER_ROOM];

    value = cell_open(value);
    if (value.kind == VALUE_NONE)
        writer_put_text(out, printer->json ? "null" : "None");
    else if (value.kind == VALUE_BOOL)
        writer_put_text(out, BOOLS[printer->json][value.integer]);
    else if (value.kind == VALUE_FLOAT && printer->json && isnan(value.real))
        writer_put_text(out, "NaN");
    else if (value.kind == VALUE_FLOAT && printer->json && isinf(value.real))
        writer_put_text(out, value.real < 0 ? "-Infinity" : "Infinity");
    else if (is_number(value))
        writer_put(out, (struct slice){digits, format_number(value, digits)});
    else if (value_is_time_or_decimal(value) && !printer->json)
        put_scalar(out, value);
    else if (value.kind == VALUE_STR)
        put_string(printer, value);
    else if (value.kind == VALUE_BYTES && !printer->json)
        put_bytes(printer, value);
    else if (value.kind == VALUE_DICT && printer->sort_keys)
        put_sorted(printer, value, depth);
    else if (is_sequence(value) || value.kind == VALUE_DICT)
        put_container(printer, value, depth);
    else
        out->failed = true;
}

static struct value represent(struct value value, struct arena *arena) {
    struct printer printer = {{.arena = arena}, .comma = slice_of(", "), .colon = slice_of(": ")};

    put_value(&printer, value, 0);
    return writer_finish(&printer.out);
}

struct value repr_str(struct value value, struct arena *arena) {
    if (value.kind == VALUE_DECIMAL && !decimal_context_is_default)
        return BAIL; /* the context chooses between e and E */
    if (value_is_time_or_decimal(value))
        return repr_scalar_str(value, arena);
    if (value.kind == VALUE_INSTANCE && ip_is_known(value))
        return ip_str(value, arena);
    if (value.kind != VALUE_INT && value.kind != VALUE_FLOAT)
        return value.kind == VALUE_STR ? value : represent(value, arena);

    char *digits = arena_allocate(arena, NUMBER_ROOM);
    return value_str(digits, format_number(value, digits), VALUE_ASCII);
}

static struct value str(const struct call *call) {
    return repr_str(call->arguments[0], call->arena);
}

static struct value repr(const struct call *call) {
    return represent(call->arguments[0], call->arena);
}

/* The value, ensure_ascii, and the two separators. The variant is sort_keys. */
static struct value dumps(const struct call *call) {
    const struct value *given = call->arguments;
    struct printer printer = {{.arena = call->arena}, true,
                              given[1].integer,       call->variant,
                              value_slice(given[2]),  value_slice(given[3])};

    put_value(&printer, given[0], 0);
    return writer_finish(&printer.out);
}

const struct primitive repr_primitives[] = {
    {"str", ".", str, 0},
    {"repr", ".", repr, 0},
    {"json_dumps", ".iss", dumps, false},
    {"json_dumps_sorted", ".iss", dumps, true},
    {0},
};
