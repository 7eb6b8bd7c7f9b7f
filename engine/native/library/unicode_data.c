/* The module unicodedata. Its tables are the running Python's, which is asked each thing once. */
#include "native/vm/primitive.h"

#include "native/library/answers.h"
#include "native/types/text.h"
#include "native/types/unicode.h"
#include "native/types/utf8.h"
#include "record/cpython.h"

enum property {
    PROPERTY_CATEGORY,
    PROPERTY_COMBINING,
    PROPERTY_BIDIRECTIONAL,
    PROPERTY_EAST_ASIAN_WIDTH,
    PROPERTY_MIRRORED,
    PROPERTY_DECOMPOSITION,
    PROPERTY_NAME,
    PROPERTY_DECIMAL,
    PROPERTY_DIGIT,
    PROPERTY_NUMERIC,
    PROPERTY_COUNT
};

#define NORMAL_FORM(name)                                                                          \
    { .module = "rddfs.worker.unicode", .function = #name }

/* In the order of their traits. Each remembers what it has made of clusters. */
static struct answers forms[] = {NORMAL_FORM(NFC), NORMAL_FORM(NFD), NORMAL_FORM(NFKC),
                                 NORMAL_FORM(NFKD)};

_Static_assert(TRAIT_NOT_NFC << (COUNT_OF(forms) - 1) == TRAIT_NOT_NFKD, "each form has a trait");

static struct value ask_for_property(int64_t number, struct value character) {
    static struct arena kept;
    struct value arguments[] = {value_int(number), character}, answer;
    struct error error; /* it is met again when Python does the whole call */

    return cpython_call_named("rddfs.worker.unicode", "property_of", arguments, COUNT_OF(arguments),
                              &kept, &answer, &error)
               ? answer
               : BAIL;
}

/* A character, an enum property, and what to give if it has none. */
static struct value property(const struct call *call) {
    static struct value *pages[PROPERTY_COUNT][UNICODE_PAGES];
    struct value text = call->arguments[0];
    int64_t number = call->arguments[1].integer;
    size_t end = 0;

    ASSERT((uint64_t)number < PROPERTY_COUNT);
    if (text.size != 1 && (text.size == 0 || utf8_width(*text.text) != text.size))
        return BAIL;

    uint32_t code = LIKELY(text.size == 1) ? (uint32_t)*text.text : utf8_take(text.text, &end);
    struct value **page = &pages[number][code / UNICODE_PAGE_SIZE];
    if (UNLIKELY(!*page))
        *page = memory_new(UNICODE_PAGE_SIZE, sizeof **page);

    struct value *known = &(*page)[code % UNICODE_PAGE_SIZE];
    if (UNLIKELY(known->kind == VALUE_NONE))
        *known = ask_for_property(number, text);
    return known->kind == VALUE_BOOL ? call->arguments[2] : value_load(known);
}

/* Where the characters end that may join the one before `at`. */
static size_t skip_joiners(struct value text, size_t at) {
    for (size_t next = at;
         at < text.size && unicode_traits(utf8_take(text.text, &next)) & TRAIT_JOINS;)
        at = next;
    return at;
}

static bool find_form(struct value name, size_t *form) {
    for (*form = 0; *form < COUNT_OF(forms); ++*form)
        if (slice_equal(value_slice(name), slice_of(forms[*form].function)))
            return true;
    return false;
}

/*
 * A form's name and a text. Normalising never reaches back past a character that cannot join
 * the one before it. So each cluster between two such is done alone, and most need nothing.
 */
static struct value normalize(const struct call *call) {
    size_t form;
    struct value text = call->arguments[1];
    struct writer out = {.arena = call->arena};
    size_t written = 0;

    if (!find_form(call->arguments[0], &form))
        return BAIL;
    if (text.flags & VALUE_ASCII)
        return text;
    for (size_t at = 0; (at = utf8_skip_ascii(text, at)) < text.size;) {
        size_t start = at;
        unsigned traits = unicode_traits(utf8_take(text.text, &at));

        if (!traits)
            return BAIL;
        if (!(traits & (TRAIT_JOINS | TRAIT_NOT_NFC << form)))
            continue;
        if ((traits & TRAIT_JOINS) && start)
            start = utf8_previous(text.text, start);
        at = skip_joiners(text, at);

        struct value normal = answers_get(&forms[form], value_part(text, start, at), call->arena);
        if (normal.kind != VALUE_STR ||
            (!out.text && !writer_grow(&out, text.size + text.size / 4)))
            return BAIL;
        ASSERT(start >= written);
        writer_put(&out, value_slice(value_part(text, written, start)));
        writer_put(&out, value_slice(normal));
        written = at;
    }
    if (written == 0)
        return text;
    writer_put(&out, value_slice(value_part(text, written, text.size)));
    return writer_finish(&out);
}

const struct primitive unicode_data_primitives[] = {
    {"character_property", "si.", property, 0},
    {"normalize_text", "ss", normalize, 0},
    {0},
};
