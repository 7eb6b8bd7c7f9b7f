/* Finds primitives by name, and reads their signatures. */
#include "native/vm/primitive.h"

#define TABLE(module) module##_primitives,
static const struct primitive *const TABLES[] = {PRIMITIVE_TABLES(TABLE)};

static const char *letters_of(const struct primitive *primitive) {
    return primitive->signature + primitive_has_effects(primitive);
}

static bool takes(const struct primitive *primitive, size_t count) {
    size_t letters = strcspn(letters_of(primitive), "*");

    return letters_of(primitive)[letters] ? count + 1 >= letters : count == letters;
}

const struct primitive *primitive_find(struct slice name, size_t count) {
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const struct primitive *primitive = TABLES[i]; primitive->name; primitive++)
            if (slice_equal(name, slice_of(primitive->name)))
                return takes(primitive, count) ? primitive : NULL;
    return NULL;
}

uint64_t primitive_kinds(const struct primitive *primitive, size_t argument) {
    const uint64_t integers = KIND_BIT(VALUE_INT) | KIND_BIT(VALUE_BOOL);
    size_t last = strcspn(letters_of(primitive), "*") - 1;

    switch (letters_of(primitive)[MIN(argument, last)]) {
    case 's':
        return KIND_BIT(VALUE_STR);
    case 'S':
        return KIND_BIT(VALUE_STR) | KIND_BIT(VALUE_NONE);
    case 'b':
        return KIND_BIT(VALUE_BYTES);
    case 't':
        return KIND_BIT(VALUE_STR) | KIND_BIT(VALUE_BYTES);
    case 'i':
        return integers;
    case 'I':
        return integers | KIND_BIT(VALUE_NONE);
    case 'n':
        return integers | KIND_BIT(VALUE_FLOAT);
    case 'q':
        return integers | KIND_BIT(VALUE_FLOAT) | KIND_BIT(VALUE_TIMEDELTA) |
               KIND_BIT(VALUE_DECIMAL);
    case 'd':
        return KIND_BIT(VALUE_DATE) | KIND_BIT(VALUE_DATETIME);
    case 'p':
        return KIND_BIT(VALUE_PATTERN);
    case 'm':
        return KIND_BIT(VALUE_MATCH);
    case 'v':
        return ~(KIND_BIT(VALUE_CELL) | KIND_BIT(VALUE_BAIL));
    default:
        return UINT64_MAX;
    }
}
