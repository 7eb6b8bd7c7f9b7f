/*
 * Patterns that are known only with the record. Translating one costs as much as a thousand
 * searches, so it is left to CPython until it has been used often. Both tables last as long as the
 * worker.
 */
#include "native/vm/primitive.h"

#include "base/map.h"
#include "native/library/regex.h"
#include "native/types/cell.h"
#include "record/cpython.h"

enum {
    MOST_PATTERNS = 4096,
    USES_BEFORE_TRANSLATING = 64
};

struct translation {
    struct value pattern; /* None until it is made, and BAIL if it cannot be */
    size_t uses;
};

static struct arena kept;

static struct value ask_python(const char *module, const char *function, struct value first,
                               struct value second) {
    struct error error; /* it is met again when Python does the whole call */
    struct value answer;

    return cpython_call_named(module, function, (struct value[]){first, second}, 2, &kept, &answer,
                              &error)
               ? answer
               : BAIL;
}

static struct value object_of(struct value value) {
    if (value.kind == VALUE_CELL && cell_of(value)->constant)
        return (struct value){.kind = VALUE_OBJECT, .object = cell_of(value)->original};
    return value.kind == VALUE_OBJECT ? value : BAIL;
}

static bool is_pattern(struct value object) {
    static const struct object *type;
    struct error error;

    if (!type)
        type = cpython_import("re", "Pattern", &error);
    return !is_bail(object) && cpython_type(object.object) == type;
}

/* re.compile(), which has a cache of its own, so that nobody expects a new object. */
static struct value compile(const struct call *call) {
    static struct map patterns;
    struct value source = call->arguments[0], flags = call->arguments[1];

    if (source.kind != VALUE_STR)
        return flags.integer == 0 && is_pattern(object_of(source)) ? source : BAIL;

    struct digest key = digest_of(value_slice(source));
    key.low += (uint64_t)flags.integer;

    struct value pattern = {.kind = VALUE_OBJECT, .object = map_get(&patterns, key)};
    if (pattern.object)
        return pattern;
    pattern = patterns.count < MOST_PATTERNS ? ask_python("re", "compile", source, flags) : BAIL;
    if (!is_bail(pattern))
        map_put(&patterns, key, pattern.object);
    return pattern;
}

/* What regex.h makes of a pattern object, for "search", "match" or "fullmatch". */
static struct value translate(const struct call *call) {
    static struct map translations;
    struct value object = object_of(call->arguments[0]), method = call->arguments[1];

    if (!is_pattern(object))
        return BAIL;

    struct digest key = {(uintptr_t)object.object, (uint64_t)*method.text};
    struct translation *known = map_get(&translations, key);
    if (!known) {
        if (translations.count == MOST_PATTERNS)
            return BAIL;
        cpython_retain(object.object); /* so that no other gets its address */
        known = arena_copy(&kept, &(struct translation){NONE, 0}, sizeof *known);
        map_put(&translations, key, known);
    }
    if (known->pattern.kind == VALUE_NONE && ++known->uses == USES_BEFORE_TRANSLATING) {
        struct value description =
            ask_python("rddfs.compiler.patterns", "describe", object, method);
        struct error error;

        known->pattern = BAIL;
        if (description.kind == VALUE_OBJECT && cpython_unbox(&description, &kept, &error) &&
            description.kind == VALUE_LIST)
            known->pattern =
                regex_new(value_items(VALUE_TUPLE, description.items, description.size), &kept);
    }
    return known->pattern.kind == VALUE_NONE ? BAIL : known->pattern;
}

const struct primitive pattern_cache_primitives[] = {
    {"regex_compile", ".i", compile, 0},
    {"regex_translate", ".s", translate, 0},
    {0},
};
