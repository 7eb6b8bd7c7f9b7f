/* The module unicodedata. Its tables are the running Python's, which is asked each thing once. */
#include "native/vm/primitive.h"

#include "base/map.h"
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

static const char *const FORM_NAMES[] = {"NFC", "NFD", "NFKC", "NFKD"};

enum normal_form {
    NORMAL_NFC,
    NORMAL_NFD,
    NORMAL_NFKC,
    NORMAL_NFKD
};

enum {
    LONGEST_CLUSTER = sizeof(struct digest) - 1, /* bytes, of one that is remembered */
    MOST_CLUSTERS = 1 << 16
};

_Static_assert(TRAIT_NOT_NFC << NORMAL_NFKD == TRAIT_NOT_NFKD,
               "the forms' traits are in their order");

static struct arena answers;

static struct value ask_python(const char *function, int64_t number, struct value text,
                               struct arena *arena) {
    struct value arguments[] = {value_int(number), text}, answer;
    struct error error; /* it is met again when Python does the whole call */

    return cpython_call_named("rddfs.worker.unicode", function, arguments, COUNT_OF(arguments),
                              arena, &answer, &error)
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
        *known = ask_python("property_of", number, text, &answers);
    return known->kind == VALUE_BOOL ? call->arguments[2] : value_load(known);
}

static struct value normalize_cluster(enum normal_form form, struct value cluster,
                                      struct arena *arena) {
    static struct map clusters;
    char bytes[sizeof(struct digest)] = {0};
    struct digest key;

    if (cluster.size > LONGEST_CLUSTER)
        return ask_python("normalize", form, cluster, arena);
    memcpy(bytes, cluster.text, cluster.size);
    bytes[LONGEST_CLUSTER] = (char)(cluster.size << 2 | form);
    memcpy(&key, bytes, sizeof key);

    const struct value *known = map_get(&clusters, key);
    if (known)
        return *known;

    bool has_room = clusters.count < MOST_CLUSTERS;
    struct value normal = ask_python("normalize", form, cluster, has_room ? &answers : arena);
    if (has_room)
        map_put(&clusters, key, arena_copy(&answers, &normal, sizeof normal));
    return normal;
}

/* Where the characters end that may join the one before `at`. */
static size_t skip_joiners(struct value text, size_t at) {
    for (size_t next = at;
         at < text.size && unicode_traits(utf8_take(text.text, &next)) & TRAIT_JOINS;)
        at = next;
    return at;
}

static bool find_form(struct value name, enum normal_form *form) {
    for (*form = NORMAL_NFC; *form <= NORMAL_NFKD; ++*form)
        if (slice_equal(value_slice(name), slice_of(FORM_NAMES[*form])))
            return true;
    return false;
}

/*
 * A form's name and a text. Normalising never reaches back past a character that cannot join
 * the one before it. So each cluster between two such is done alone, and most need nothing.
 */
static struct value normalize(const struct call *call) {
    enum normal_form form;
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

        struct value normal = normalize_cluster(form, value_part(text, start, at), call->arena);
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
