/* Checks and parses JSON as Python's json module does, NaN and Infinity included. */
#include "native/library/json.h"

#include <math.h>

#include "format/number.h"
#include "native/types/mapping.h"
#include "native/types/text.h"
#include "native/types/utf8.h"

enum {
    USUAL_MEMBERS = 16,
    LONGEST_INTEGER = 640, /* digits: Python can be set to refuse more */
    HEX_DIGITS = 4,
    FIRST_LOW_SURROGATE = 0xdc00,
    ESCAPED = 2, /* a flag of a raw string */
    LABEL_BITS = 9
};

static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;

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

/*
 * What lies between an object's comma or brace and the next value, such as ` "user": `. Records
 * repeat these in order, so each remembers its successors, and one comparison checks it again.
 */
struct label {
    sixteen text[2];
    uint16_t bits[2]; /* one for each of its bytes */
    uint8_t size, name_start, name_size;
    uint16_t next, inner; /* numbers of labels: after its value, and the first within that */
};

/* They are only guesses, so one may take another's place. Number 0 is a byte that no
 * text has. */
static struct label labels[1 + (1 << LABEL_BITS)] = {{.text = {{0xff}}, .bits = {1}, .size = 1}};
static uint16_t first_in_record, first_in_member;

static const char *skip_array(const char *at, const char *end, int depth, uint16_t *first,
                              struct cell *into);
static const char *skip_object(const char *at, const char *end, int depth, uint16_t *first);

HOT const char *skip_value(const char *at, const char *end, int depth, uint16_t *inner,
                           uint16_t *flags) {
    char first = peek(at, end);

    if (first == '"')
        return skip_string(at, end, flags);
    if (first >= '0' && first <= '9')
        return skip_number(at, end);
    switch (first) {
    case '{':
        return depth < VALUE_MOST_DEPTH ? skip_object(at, end, depth + 1, inner) : NULL;
    case '[':
        return depth < VALUE_MOST_DEPTH ? skip_array(at, end, depth + 1, inner, NULL) : NULL;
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

HOT struct value raw_text(const char *start, size_t size, uint16_t flags) {
    struct value raw = value_str(start, size, flags);

    raw.kind = VALUE_RAW_JSON;
    return raw;
}

/* Appends its items, raw, to a list if there is one. */
static const char *skip_array(const char *at, const char *end, int depth, uint16_t *first,
                              struct cell *into) {
    at = skip_space(at + 1, end);
    if (peek(at, end) == ']')
        return at + 1;
    for (const char *start = at; start; start = skip_mark(at, end, ',')) {
        uint16_t flags = 0;

        at = skip_value(start, end, depth, first, &flags);
        if (!at || (into && !cell_append(into, raw_text(start, (size_t)(at - start), flags))))
            return NULL;
        if (peek(at, end) == ']')
            return at + 1;
    }
    at = skip_space(at, end);
    return peek(at, end) == ']' ? at + 1 : NULL;
}

HOT unsigned differences(const char *at, sixteen text) {
    return sixteen_mask((sixteen)(sixteen_at(at) == text)) ^ UINT16_MAX;
}

/* It may look past the end, but what follows it must then be missing. */
HOT bool is_label(const struct label *label, const char *at) {
    return !(differences(at, label->text[0]) & label->bits[0]) &&
           (LIKELY(!label->bits[1]) ||
            !(differences(at + sizeof(sixteen), label->text[1]) & label->bits[1]));
}

/* Most numbers are short integers, and are followed at once by a comma or a brace. */
HOT const char *skip_member(const char **start, const char *end, int depth, uint16_t *inner,
                            uint16_t *flags) {
    const char *at = *start;

    if (UNLIKELY(at >= end))
        return NULL;
    if (*at == '"')
        return skip_string(at, end, flags);

    unsigned digits = sixteen_mask((sixteen)(sixteen_at(at) - '0' <= 9));
    const char *after = at + __builtin_ctz(~digits);
    if (*at >= '1' && *at <= '9' && (*after == ',' || *after == '}') && after < end)
        return after;
    *start = skip_space(at, end);
    return skip_value(*start, end, depth, inner, flags);
}

/* Skips a label that was not expected, which it is from now on. Gives its name too. `first`
 * tells its object from others, where the same name has other successors. */
static const char *skip_label(const char *at, const char *end, uint16_t *expected,
                              const uint16_t *first, struct value *name) {
    const char *start = skip_space(at, end);
    uint16_t flags = 0;
    const char *after = peek(start, end) == '"' ? skip_string(start, end, &flags) : NULL;
    const char *value = after ? skip_mark(after, end, ':') : NULL;

    *expected = 0;
    if (!value)
        return NULL;
    *name = raw_text(start, (size_t)(after - start), flags);

    size_t size = (size_t)(value - at);
    if (flags || size >= sizeof labels->text)
        return value;

    uint64_t hash = word_start(start + 1, MIN(name->size - 1, WORD_BYTES - 1)) + size +
                    ((uint64_t)after[-2] << 56) + ((uintptr_t)first << 8);
    *expected = (uint16_t)(1 + (hash * GOLDEN_RATIO >> (64 - LABEL_BITS)));

    struct label *label = &labels[*expected];
    memcpy(label->text, at, sizeof label->text);
    uint32_t bits = (UINT32_C(1) << size) - 1;
    label->bits[0] = (uint16_t)bits;
    label->bits[1] = (uint16_t)(bits >> sizeof(sixteen));
    label->size = (uint8_t)size;
    label->name_start = (uint8_t)(start - at);
    label->name_size = (uint8_t)name->size;
    return value;
}

/* Appends its names and values, raw, to a list if there is one. */
HOT const char *skip_members(const char *at, const char *end, int depth, uint16_t *first,
                             struct cell *into) {
    uint16_t *expected = first;
    const char *closer = skip_space(at + 1, end);
    size_t count = 0;

    if (peek(closer, end) == '}')
        return closer + 1;
    do {
        struct label *label = &labels[*expected];
        const char *start = ++at + label->size;
        struct value name = raw_text(at + label->name_start, label->name_size, 0), learnt;
        uint16_t flags = 0;

        if (UNLIKELY(!is_label(label, at))) {
            if (!(start = skip_label(at, end, expected, first, &learnt)))
                return NULL;
            label = &labels[*expected];
            name = learnt;
        }
        expected = &label->next;
        if (!(at = skip_member(&start, end, depth, &label->inner, &flags)))
            return NULL;

        if (into) {
            if (UNLIKELY(count == into->capacity) && !cell_reserve(into, count, count + 2))
                return NULL;

            struct value *pair = &into->content.items[count];
            pair[0] = name;
            pair[1] = raw_text(start, (size_t)(at - start), flags);
            count += 2;
        }
    } while (LIKELY(peek(at, end) == ',') || peek(at = skip_space(at, end), end) == ',');

    if (into)
        into->content.size = (uint32_t)count;
    return peek(at, end) == '}' ? at + 1 : NULL;
}

static const char *skip_object(const char *at, const char *end, int depth, uint16_t *first) {
    return skip_members(at, end, depth, first, NULL);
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
static struct value parse_container(const char *start, const char *end, uint16_t *first,
                                    struct arena *arena) {
    struct value result = cell_list(NULL, 0, arena);
    struct cell *cell = cell_of(result);

    cell->content.items = items_new(USUAL_MEMBERS, arena);
    cell->capacity = USUAL_MEMBERS;

    const char *after = *start == '[' ? skip_array(start, end, 1, first, cell)
                                      : skip_members(start, end, 1, first, cell);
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
        return parse_container(raw.text, raw.text + raw.size, &first_in_member, arena);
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
        return parse_container(start, end, &first_in_record, arena);

    const char *after = skip_value(start, end, 0, &first_in_record, &flags);
    if (!after || skip_space(after, end) != end)
        return BAIL;
    return parse(value_str(start, (size_t)(after - start), flags), arena);
}

static __attribute__((noinline)) bool has_escaped_name(const struct cell *object, struct value raw,
                                                       struct value key) {
    struct value name = unescape(raw, object->arena);

    /* A name that cannot be parsed has a lone surrogate, which the key has not. */
    return !is_bail(name) && utf8_equal(name, key);
}

/* A lazy object's content is a list of keys and values. Of repeated keys the last one counts. */
HOT struct value *find_member(struct cell *object, struct value key) {
    struct value *first = object->content.items;

    object->peeks++;
    for (struct value *value = first + object->content.size; value > first; value -= 2) {
        const struct value *name = value - 2;

        if (UNLIKELY(name->flags & ESCAPED)
                ? has_escaped_name(object, *name, key)
                : name->size == key.size + 2 && bytes_equal(name->text + 1, key.text, key.size))
            return value - 1;
    }
    return NULL;
}

struct value json_member(struct cell *object, struct value key, struct value otherwise) {
    struct value *member = find_member(object, key);

    if (!member)
        return otherwise;

    struct value value = value_load(member);
    if (value.kind != VALUE_RAW_JSON)
        return value;
    if (*value.text == '"' && !(value.flags & ESCAPED))
        return parse_string(value, NULL);

    value = parse(value, object->arena);
    if (!is_bail(value))
        value_store(member, value);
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

    const char *after = skip_value(skip_space(text.text, end), end, 0, &first_in_record, &flags);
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
