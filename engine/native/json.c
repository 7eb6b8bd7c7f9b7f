/* Checks and parses JSON as Python's json module does, NaN and Infinity included. */
#include "native/json.h"

#include <math.h>

#include "native/mapping.h"
#include "native/number.h"
#include "native/text.h"
#include "native/utf8.h"

enum {
    USUAL_MEMBERS = 16,
    LONGEST_INTEGER = 640, /* digits: Python can be set to refuse more */
    HEX_DIGITS = 4,
    FIRST_LOW_SURROGATE = 0xdc00,
    ESCAPED = 2 /* a flag of a raw string */
};

static const char ESCAPE_LETTERS[] = "\"\\/bfnrt";
static const char ESCAPED_BYTES[] = "\"\\/\b\f\n\r\t";

/* Each skip function takes where a thing starts and gives where it ends, or NULL if it is wrong. */

static inline char peek(const char *at, const char *end) {
    return LIKELY(at < end) ? *at : '\0';
}

static inline const char *skip_space(const char *at, const char *end) {
    while (UNLIKELY((unsigned char)*at <= ' ') && at < end &&
           (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r'))
        at++;
    return at;
}

/* Gives where the next thing starts, after a comma or colon. Most have one space or none. */
HOT const char *skip_mark(const char *at, const char *end, char mark) {
    if (LIKELY(at[0] == mark && end - at > 2)) {
        if ((unsigned char)at[1] > ' ')
            return at + 1;
        if (LIKELY(at[1] == ' ' && (unsigned char)at[2] > ' '))
            return at + 2;
    }
    at = skip_space(at, end);
    return peek(at, end) == mark ? skip_space(at + 1, end) : NULL;
}

static bool read_hex(const char *at, const char *end, uint32_t *code) {
    *code = 0;
    for (int i = 0; i < HEX_DIGITS; i++) {
        int digit = (unsigned char)peek(at + i, end);
        int letter = digit | ('a' - 'A');

        if ((digit < '0' || digit > '9') && (letter < 'a' || letter > 'f'))
            return false;
        *code = *code * 16 + (uint32_t)(digit <= '9' ? digit - '0' : letter - 'a' + 10);
    }
    return true;
}

static const char *skip_escape(const char *at, const char *end) {
    char letter = peek(at + 1, end);
    uint32_t code;

    if (letter == 'u')
        return read_hex(at + 2, end, &code) ? at + 2 + HEX_DIGITS : NULL;
    return letter && strchr(ESCAPE_LETTERS, letter) ? at + 2 : NULL;
}

/* A bit for each quote, backslash and control character. */
static inline unsigned special_bytes(const char *at) {
    sixteen bytes = sixteen_at(at);

    return sixteen_mask((sixteen)((bytes == '"') | (bytes == '\\') | (bytes < ' ')));
}

/* Gives a str whose text is where the string ends, so that flags need no place in memory. */
static struct value skip_rest_of_string(const char *at, const char *end) {
    uint16_t flags = 0;

    while (at && at < end) {
        unsigned special = special_bytes(at);

        if (!special) {
            at += sizeof(sixteen);
            continue;
        }
        at += __builtin_ctz(special);
        if (LIKELY(peek(at, end) == '"'))
            return value_str(at + 1, 0, flags);
        flags = ESCAPED;
        at = peek(at, end) == '\\' ? skip_escape(at, end) : NULL;
    }
    return value_str(NULL, 0, 0);
}

/* Most strings end within two vectors, and then their length is not a branch to guess. */
HOT const char *skip_string(const char *at, const char *end, uint16_t *flags) {
    uint64_t special = special_bytes(at + 1) |
                       special_bytes(at + 1 + sizeof(sixteen)) << sizeof(sixteen) |
                       UINT64_C(1) << 2 * sizeof(sixteen);

    at += 1 + __builtin_ctzll(special);
    if (LIKELY(peek(at, end) == '"'))
        return at + 1;

    struct value after = skip_rest_of_string(at, end);
    *flags = after.flags;
    return after.text;
}

/* At least one. */
HOT const char *skip_digits(const char *at, const char *end) {
    const char *start = at;

    /* Eight at a time, so that a number's length is not a branch to guess. */
    for (size_t run = WORD_BYTES; run == WORD_BYTES && at < end; at += run) {
        uint64_t values = word_at(at) ^ EACH_BYTE * '0';
        uint64_t others = ((values + EACH_BYTE * (ASCII_LIMIT - 10)) | values) & HIGH_BITS;

        run = others ? (size_t)__builtin_ctzll(others) / 8 : WORD_BYTES;
    }
    at = MIN(at, end);
    return at > start ? at : NULL;
}

HOT const char *skip_number(const char *at, const char *end) {
    const char *digits = at + (peek(at, end) == '-');

    at = peek(digits, end) == '0' ? digits + 1 : skip_digits(digits, end);
    if (!at || at - digits > LONGEST_INTEGER)
        return NULL;
    if (peek(at, end) == '.')
        at = skip_digits(at + 1, end);
    if (at && (peek(at, end) == 'e' || peek(at, end) == 'E'))
        at = skip_digits(at + 1 + (peek(at + 1, end) == '+' || peek(at + 1, end) == '-'), end);
    return at;
}

static inline const char *skip_word(const char *at, const char *end, const char *word) {
    size_t size = strlen(word);

    return (size_t)(end - at) >= size && memcmp(at, word, size) == 0 ? at + size : NULL;
}

static const char *skip_container(const char *at, const char *end, int depth, struct cell *into);

HOT const char *skip_value(const char *at, const char *end, int depth, uint16_t *flags) {
    char first = peek(at, end);

    if (first == '"')
        return skip_string(at, end, flags);
    if (first >= '0' && first <= '9')
        return skip_number(at, end);
    switch (first) {
    case '{':
    case '[':
        return depth < VALUE_MOST_DEPTH ? skip_container(at, end, depth + 1, NULL) : NULL;
    case 't':
        return skip_word(at, end, "true");
    case 'f':
        return skip_word(at, end, "false");
    case 'n':
        return skip_word(at, end, "null");
    case 'N':
        return skip_word(at, end, "NaN");
    case 'I':
        return skip_word(at, end, "Infinity");
    default:
        return first == '-' && peek(at + 1, end) == 'I' ? skip_word(at, end, "-Infinity")
                                                        : skip_number(at, end);
    }
}

HOT const char *note(struct cell *into, const char *start, const char *end, uint16_t flags) {
    if (!into || !end)
        return end;

    struct value raw = value_str(start, (size_t)(end - start), flags);
    raw.kind = VALUE_RAW_JSON;
    return cell_append(into, raw) ? end : NULL;
}

/*
 * Records have the same names one after another, so the processor guesses a name's length from
 * these branches, and goes on without waiting for it.
 */
HOT const char *skip_name(const char *at, const char *end, uint16_t *flags) {
    unsigned special = special_bytes(at + 1);

#pragma GCC unroll 16
    for (size_t size = 0; size < sizeof(sixteen); size++)
        if (special >> size & 1) {
            if (LIKELY(peek(at + 1 + size, end) == '"'))
                return at + 2 + size;
            break;
        }
    return skip_string(at, end, flags);
}

HOT const char *skip_key(const char *at, const char *end, struct cell *into) {
    uint16_t flags = 0;
    const char *after = peek(at, end) == '"' ? skip_name(at, end, &flags) : NULL;

    return note(into, at, after, flags) ? skip_mark(after, end, ':') : NULL;
}

/* Appends its keys and values, raw, to a list if there is one. */
static const char *skip_container(const char *at, const char *end, int depth, struct cell *into) {
    bool object = *at == '{';
    char closer = object ? '}' : ']';

    at = skip_space(at + 1, end);
    if (peek(at, end) == closer)
        return at + 1;
    for (;;) {
        const char *start = object ? skip_key(at, end, into) : at;
        uint16_t flags = 0;

        at = start ? skip_value(start, end, depth, &flags) : NULL;
        if (!note(into, start, at, flags))
            return NULL;

        if (peek(at, end) == closer)
            return at + 1;

        const char *following = skip_mark(at, end, ',');
        if (!following)
            break;
        at = following;
    }
    at = skip_space(at, end);
    return peek(at, end) == closer ? at + 1 : NULL;
}

/* Reads a \u escape, or a surrogate pair of them. */
static const char *take_code(const char *at, const char *end, uint32_t *code) {
    uint32_t low;

    read_hex(at + 2, end, code);
    at += 2 + HEX_DIGITS;
    if (!utf8_is_surrogate(*code) || *code >= FIRST_LOW_SURROGATE || !skip_word(at, end, "\\u") ||
        !read_hex(at + 2, end, &low) || !utf8_is_surrogate(low) || low < FIRST_LOW_SURROGATE)
        return at;
    *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
    return at + 2 + HEX_DIGITS;
}

static struct value unescape(struct value raw, struct arena *arena) {
    const char *at = raw.text + 1;
    const char *end = raw.text + raw.size - 1;
    char *text = arena_allocate(arena, raw.size);
    size_t size = 0;

    while (at < end) {
        uint32_t code;

        if (*at != '\\') {
            text[size++] = *at++;
        } else if (at[1] != 'u') {
            text[size++] = ESCAPED_BYTES[strchr(ESCAPE_LETTERS, at[1]) - ESCAPE_LETTERS];
            at += 2;
        } else {
            at = take_code(at, end, &code);
            if (utf8_is_surrogate(code))
                return BAIL;
            size += utf8_put(code, text + size);
        }
    }
    return value_str(text, size, 0);
}

HOT struct value parse_string(struct value raw, struct arena *arena) {
    return raw.flags & ESCAPED ? unescape(raw, arena) : value_str(raw.text + 1, raw.size - 2, 0);
}

static struct value parse_number(struct value raw) {
    const char *end = raw.text + raw.size;
    int64_t integer;
    double real;

    if (number_parse_short_int(value_slice(raw), &integer))
        return value_int(integer);
    if (end[-1] == 'y')
        return value_float(*raw.text == '-' ? -INFINITY : INFINITY);
    if (skip_digits(raw.text + (*raw.text == '-'), end) == end)
        return number_parse_int(value_slice(raw), &integer) ? value_int(integer) : BAIL;
    return number_parse_float(value_slice(raw), &real) ? value_float(real) : BAIL;
}

static struct value parse(struct value raw, struct arena *arena);

static bool parse_items(struct value *items, size_t count, struct arena *arena) {
    for (size_t i = 0; i < count; i++) {
        struct value item = items[i].kind == VALUE_RAW_JSON ? parse(items[i], arena) : items[i];

        if (is_bail(item))
            return false;
        items[i] = item;
    }
    return true;
}

/* The text may be unchecked, and followed by spaces. */
static struct value parse_container(const char *start, const char *end, struct arena *arena) {
    struct value result = cell_list(NULL, 0, arena);
    struct cell *cell = cell_of(result);

    cell->content.items = items_new(USUAL_MEMBERS, arena);
    cell->capacity = USUAL_MEMBERS;

    const char *after = skip_container(start, end, 1, cell);
    if (!after || skip_space(after, end) != end)
        return BAIL;
    if (*start == '[')
        return parse_items(cell->content.items, cell->content.size, arena) ? result : BAIL;
    cell->state = CELL_JSON;
    return result;
}

static struct value parse(struct value raw, struct arena *arena) {
    switch (*raw.text) {
    case '"':
        return parse_string(raw, arena);
    case '{':
    case '[':
        return parse_container(raw.text, raw.text + raw.size, arena);
    case 't':
    case 'f':
        return value_bool(*raw.text == 't');
    case 'n':
        return NONE;
    case 'N':
        return BAIL; /* Python gives the same object each time, which containers can tell */
    default:
        return parse_number(raw);
    }
}

struct value json_load(struct value text, struct arena *arena) {
    const char *end = text.text + text.size;
    const char *start = skip_space(text.text, end);
    uint16_t flags = 0;

    if (peek(start, end) == '{' || peek(start, end) == '[')
        return parse_container(start, end, arena);

    const char *after = skip_value(start, end, 0, &flags);
    if (!after || skip_space(after, end) != end)
        return BAIL;
    return parse(value_str(start, (size_t)(after - start), flags), arena);
}

/* A lazy object's content is a list of keys and values. Of repeated keys the last one counts. */
static struct value *find_member(struct cell *object, struct value key) {
    object->peeks++;
    for (size_t i = object->content.size; i > 0; i -= 2) {
        struct value *pair = &object->content.items[i - 2];

        if (pair->size != key.size + 2 && !(pair->flags & ESCAPED))
            continue;

        struct value name = parse_string(value_load(pair), object->arena);
        /* A name that cannot be parsed has a lone surrogate, which the key has not. */
        if (!is_bail(name) && utf8_equal(name, key))
            return pair + 1;
    }
    return NULL;
}

struct value json_member(struct cell *object, struct value key, struct value otherwise) {
    struct value *member = find_member(object, key);

    if (!member)
        return otherwise;

    struct value value = value_load(member);
    if (value.kind == VALUE_RAW_JSON) {
        value = parse(value, object->arena);
        if (!is_bail(value))
            value_store(member, value);
    }
    return value;
}

bool json_has_member(struct cell *object, struct value key) {
    return find_member(object, key) != NULL;
}

struct value json_build(struct cell *object) {
    struct value members = object->content;

    if (!parse_items(members.items, members.size, object->arena))
        return BAIL;

    /* The dict grows over the members that it has already taken. */
    object->state = CELL_DICT;
    object->content = value_items(VALUE_DICT, members.items, 0);
    for (size_t i = 0; i < members.size; i += 2)
        if (!mapping_put(object, members.items[i], members.items[i + 1]))
            return BAIL;
    return object->content;
}

/* As against nesting or a number that is only beyond the checks here. */
static bool is_surely_malformed(struct value text) {
    const char *end = text.text + text.size;
    size_t openers = 0, digits = 0;
    uint16_t flags = 0;

    for (const char *at = text.text; at < end; at++) {
        openers += *at == '[' || *at == '{';
        digits = *at >= '0' && *at <= '9' ? digits + 1 : 0;
        if (openers >= VALUE_MOST_DEPTH || digits >= LONGEST_INTEGER)
            return false;
    }

    const char *after = skip_value(skip_space(text.text, end), end, 0, &flags);
    return !after || skip_space(after, end) != end;
}

static struct value loads(const struct call *call) {
    struct value value = json_load(call->arguments[0], call->arena);

    return is_bail(value) && is_surely_malformed(call->arguments[0]) ? RAISE(JSON_ERROR) : value;
}

const struct primitive json_primitives[] = {
    {"json_loads", "s", loads, 0},
    {0},
};
