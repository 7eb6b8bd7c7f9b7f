/* Finds primitives by name, and reads their signatures. */
#include "native/primitive.h"

#include "native/aggregates.h"
#include "native/arithmetic.h"
#include "native/binding.h"
#include "native/bytes.h"
#include "native/collections.h"
#include "native/compare.h"
#include "native/cursor.h"
#include "native/decimal.h"
#include "native/format_spec.h"
#include "native/hashes.h"
#include "native/heap.h"
#include "native/instance.h"
#include "native/ip_address.h"
#include "native/json.h"
#include "native/mapping.h"
#include "native/math_functions.h"
#include "native/os_path.h"
#include "native/regex.h"
#include "native/repr.h"
#include "native/sequence.h"
#include "native/set.h"
#include "native/statistics.h"
#include "native/str_split.h"
#include "native/text.h"
#include "native/text_tools.h"
#include "native/time_format.h"
#include "native/time_methods.h"
#include "native/time_parse.h"
#include "native/unicode.h"
#include "native/url.h"

#define KIND(kind) (UINT64_C(1) << (kind))

/* Each ends with a zeroed entry. */
static const struct primitive *const TABLES[] = {
    arithmetic_primitives, unicode_primitives,     compare_primitives, cursor_primitives,
    format_primitives,     json_primitives,        mapping_primitives, instance_primitives,
    binding_primitives,    collections_primitives, set_primitives,     regex_primitives,
    repr_primitives,       sequence_primitives,    split_primitives,   aggregate_primitives,
    text_primitives,       bytes_primitives,       hash_primitives,    heap_primitives,
    ip_primitives,         math_primitives,        os_path_primitives, statistics_primitives,
    text_tool_primitives,  url_primitives,         time_primitives,    time_format_primitives,
    time_parse_primitives, decimal_primitives};

static bool takes(const struct primitive *primitive, size_t count) {
    size_t letters = strcspn(primitive->signature, "*");

    return primitive->signature[letters] ? count + 1 >= letters : count == letters;
}

const struct primitive *primitive_find(struct slice name, size_t count) {
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const struct primitive *primitive = TABLES[i]; primitive->name; primitive++)
            if (slice_equal(name, slice_of(primitive->name)))
                return takes(primitive, count) ? primitive : NULL;
    return NULL;
}

uint64_t primitive_kinds(const struct primitive *primitive, size_t argument) {
    const uint64_t integers = KIND(VALUE_INT) | KIND(VALUE_BOOL);
    size_t last = strcspn(primitive->signature, "*") - 1;

    switch (primitive->signature[MIN(argument, last)]) {
    case 's':
        return KIND(VALUE_STR);
    case 'S':
        return KIND(VALUE_STR) | KIND(VALUE_NONE);
    case 'b':
        return KIND(VALUE_BYTES);
    case 't':
        return KIND(VALUE_STR) | KIND(VALUE_BYTES);
    case 'i':
        return integers;
    case 'I':
        return integers | KIND(VALUE_NONE);
    case 'n':
        return integers | KIND(VALUE_FLOAT);
    case 'q':
        return integers | KIND(VALUE_FLOAT) | KIND(VALUE_TIMEDELTA) | KIND(VALUE_DECIMAL);
    case 'd':
        return KIND(VALUE_DATE) | KIND(VALUE_DATETIME);
    case 'p':
        return KIND(VALUE_PATTERN);
    case 'm':
        return KIND(VALUE_MATCH);
    case 'v':
        return ~(KIND(VALUE_CELL) | KIND(VALUE_BAIL));
    default:
        return UINT64_MAX;
    }
}
