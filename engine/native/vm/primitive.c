/* Finds primitives by name, and reads their signatures. */
#include "native/vm/primitive.h"

#include "native/library/aggregates.h"
#include "native/library/hashes.h"
#include "native/library/heap.h"
#include "native/library/json.h"
#include "native/library/math_functions.h"
#include "native/library/os_path.h"
#include "native/library/regex.h"
#include "native/library/statistics.h"
#include "native/library/text_tools.h"
#include "native/library/url.h"
#include "native/types/arithmetic.h"
#include "native/types/bytes.h"
#include "native/types/collections.h"
#include "native/types/compare.h"
#include "native/types/cursor.h"
#include "native/types/decimal.h"
#include "native/types/format_spec.h"
#include "native/types/instance.h"
#include "native/types/ip_address.h"
#include "native/types/mapping.h"
#include "native/types/repr.h"
#include "native/types/sequence.h"
#include "native/types/set.h"
#include "native/types/str_split.h"
#include "native/types/text.h"
#include "native/types/time_format.h"
#include "native/types/time_methods.h"
#include "native/types/time_parse.h"
#include "native/types/unicode.h"
#include "native/vm/binding.h"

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
