/* Classifies characters and changes their case. */
#include "native/types/unicode.h"

#include "format/number.h"
#include "native/types/text.h"
#include "native/types/utf8.h"
#include "record/cpython.h"

enum {
    LONGEST_MAPPING = 7, /* bytes */
    CASE_BIT = 'a' - 'A',
    CASED = TRAIT_LOWER | TRAIT_UPPER | TRAIT_TITLE
};

enum letter_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
    CASE_FOLDED,
    CASES
};

struct character {
    unsigned traits;
    struct mapping {
        uint8_t size; /* 0 where it depends on the neighbours */
        char bytes[LONGEST_MAPPING];
    } cases[CASES];
};

static struct character *pages[UNICODE_PAGES];

static void describe_ascii(uint32_t code, struct character *character) {
    bool letter = (code | CASE_BIT) >= 'a' && (code | CASE_BIT) <= 'z';

    character->traits = TRAIT_KNOWN;
    if (letter)
        character->traits |= TRAIT_ALPHA | (code & CASE_BIT ? TRAIT_LOWER : TRAIT_UPPER);
    if (code >= '0' && code <= '9')
        character->traits |= TRAIT_DECIMAL | TRAIT_DIGIT | TRAIT_NUMERIC;
    if (utf8_is_space(code))
        character->traits |= TRAIT_SPACE;
    if (code >= ' ' && code <= '~')
        character->traits |= TRAIT_PRINTABLE;

    for (int i = 0; i < CASES; i++) {
        uint32_t changed = i == CASE_UPPER || i == CASE_TITLE ? code & ~CASE_BIT : code | CASE_BIT;

        character->cases[i] = (struct mapping){1, {(char)(letter ? changed : code)}};
    }
}

static __attribute__((noinline)) void ask_python(uint32_t code, struct character *character) {
    struct error error;
    struct object *describe = cpython_import("rddfs.worker.unicode", "describe", &error);
    struct value argument = value_int(code);
    struct arena arena = {0};
    struct value answer;

    if (describe && cpython_call(describe, &argument, 1, &arena, &answer, &error)) {
        character->traits = (unsigned)answer.items[0].integer;
        for (int i = 0; i < CASES; i++) {
            struct value mapped = answer.items[1 + i];

            character->cases[i].size = mapped.size <= LONGEST_MAPPING ? (uint8_t)mapped.size : 0;
            memcpy(character->cases[i].bytes, mapped.text, character->cases[i].size);
        }
    }
    arena_release(&arena);
}

static inline const struct character *look_up(uint32_t code) {
    ASSERT(code / UNICODE_PAGE_SIZE < UNICODE_PAGES);

    struct character **page = &pages[code / UNICODE_PAGE_SIZE];

    if (UNLIKELY(!*page))
        *page = memory_new(UNICODE_PAGE_SIZE, sizeof **page);

    struct character *character = &(*page)[code % UNICODE_PAGE_SIZE];
    if (UNLIKELY(!character->traits))
        (code < ASCII_LIMIT ? describe_ascii : ask_python)(code, character);
    return character;
}

unsigned unicode_traits(uint32_t code) {
    return look_up(code)->traits;
}

static struct value all_have(const struct call *call) {
    struct value text = call->arguments[0];
    int64_t number;

    if (call->variant & (TRAIT_DECIMAL | TRAIT_DIGIT | TRAIT_NUMERIC) &&
        number_parse_short_int(value_slice(text), &number))
        return value_bool(true);
    for (size_t at = 0; at < text.size;) {
        unsigned traits = unicode_traits(utf8_take(text.text, &at));

        if (!(traits & (unsigned)call->variant))
            return traits ? value_bool(false) : BAIL;
    }
    return value_bool(text.size || call->variant == TRAIT_PRINTABLE);
}

/* islower() and isupper() */
static struct value has_only_case(const struct call *call) {
    struct value text = call->arguments[0];
    unsigned seen = 0;

    for (size_t at = 0; at < text.size;) {
        unsigned traits = unicode_traits(utf8_take(text.text, &at));

        if (!traits)
            return BAIL;
        seen |= traits;
        if (seen & CASED & ~(unsigned)call->variant)
            break;
    }
    return value_bool((seen & CASED) == (unsigned)call->variant);
}

static struct value is_title(const struct call *call) {
    struct value text = call->arguments[0];
    bool in_word = false;
    bool any = false;

    for (size_t at = 0; at < text.size;) {
        unsigned traits = unicode_traits(utf8_take(text.text, &at));

        if (!traits)
            return BAIL;
        if (traits & (in_word ? TRAIT_UPPER | TRAIT_TITLE : TRAIT_LOWER))
            return value_bool(false);
        in_word = traits & CASED;
        any |= in_word;
    }
    return value_bool(any);
}

/* Copies ASCII text, eight bytes at a time. It may read and write up to seven too many. */
static void change_ascii(const char *text, size_t size, enum letter_case wanted, char *out) {
    uint64_t first = wanted == CASE_UPPER ? 'a' : 'A';
    uint64_t last = wanted == CASE_UPPER ? 'z' : 'Z';

    for (size_t at = 0; at < size; at += WORD_BYTES) {
        uint64_t bytes = word_at(text + at) & ~HIGH_BITS;
        uint64_t from_first = bytes + EACH_BYTE * (ASCII_LIMIT - first);
        uint64_t past_last = bytes + EACH_BYTE * (ASCII_LIMIT - last - 1);

        bytes = htole64(bytes ^ (from_first & ~past_last & HIGH_BITS) >> 2);
        memcpy(out + at, &bytes, sizeof bytes);
    }
}

/* Writes the character at *offset in that case, and gives its traits. */
static unsigned put_changed(struct writer *out, struct value text, size_t *offset,
                            enum letter_case wanted) {
    const struct character *character = look_up(utf8_take(text.text, offset));
    const struct mapping *mapping = &character->cases[wanted];

    out->failed |= mapping->size == 0;
    writer_put(out, (struct slice){mapping->bytes, mapping->size});
    return character->traits;
}

static struct value change_case(const struct call *call) {
    struct value text = call->arguments[0];
    struct writer out = {.arena = call->arena};

    if (utf8_is_ascii(text)) {
        char *changed = arena_allocate(call->arena, text.size);

        change_ascii(text.text, text.size, call->variant, changed);
        return value_str(changed, text.size, VALUE_ASCII);
    }
    for (size_t at = 0; at < text.size;) {
        size_t run = utf8_skip_ascii(text, at) - at;

        if ((!out.text || out.capacity - out.size < run + WORD_BYTES) &&
            !writer_grow(&out, text.size - at + WORD_BYTES))
            break;
        change_ascii(text.text + at, run, call->variant, out.text + out.size);
        out.size += run;
        at += run;
        if (at < text.size)
            put_changed(&out, text, &at, call->variant);
    }
    return writer_finish(&out);
}

/* The variant says whether each word starts afresh, or only the text. */
static struct value capitalize(const struct call *call) {
    struct value text = call->arguments[0];
    struct writer out = {.arena = call->arena};
    bool starting = true;

    for (size_t at = 0; at < text.size;) {
        unsigned traits = put_changed(&out, text, &at, starting ? CASE_TITLE : CASE_LOWER);

        starting = call->variant && !(traits & CASED);
    }
    return writer_finish(&out);
}

static struct value swap_case(const struct call *call) {
    struct value text = call->arguments[0];
    struct writer out = {.arena = call->arena};

    for (size_t at = 0; at < text.size;) {
        size_t end = at;
        unsigned traits = unicode_traits(utf8_take(text.text, &end));

        out.failed |= !traits;
        if (traits & (TRAIT_UPPER | TRAIT_LOWER))
            put_changed(&out, text, &at, traits & TRAIT_UPPER ? CASE_LOWER : CASE_UPPER);
        writer_put(&out, value_slice(value_part(text, at, end)));
        at = end;
    }
    return writer_finish(&out);
}

const struct primitive unicode_primitives[] = {
    {"isalpha", "s", all_have, TRAIT_ALPHA},
    {"isalnum", "s", all_have, TRAIT_ALPHA | TRAIT_DECIMAL | TRAIT_DIGIT | TRAIT_NUMERIC},
    {"isdecimal", "s", all_have, TRAIT_DECIMAL},
    {"isdigit", "s", all_have, TRAIT_DIGIT},
    {"isnumeric", "s", all_have, TRAIT_NUMERIC},
    {"isspace", "s", all_have, TRAIT_SPACE},
    {"isprintable", "s", all_have, TRAIT_PRINTABLE},
    {"islower", "s", has_only_case, TRAIT_LOWER},
    {"isupper", "s", has_only_case, TRAIT_UPPER},
    {"istitle", "s", is_title, 0},
    {"lower", "s", change_case, CASE_LOWER},
    {"upper", "s", change_case, CASE_UPPER},
    {"casefold", "s", change_case, CASE_FOLDED},
    {"capitalize", "s", capitalize, false},
    {"title", "s", capitalize, true},
    {"swapcase", "s", swap_case, 0},
    {0},
};
