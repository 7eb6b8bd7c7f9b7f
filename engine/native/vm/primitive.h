/*
 * Primitives: every operation that is too rare to deserve an opcode. Each module lists its own in
 * a table, and native forms call them by name.
 */
#pragma once

#include "native/vm/runtime.h"

struct call {
    const struct value *arguments;
    size_t count;
    int variant;
    struct arena *arena;
};

/*
 * A signature has a letter for each argument. The machine opens cells as needed, and fails on
 * any other kind, so a primitive need not check.
 *
 *     s  str        i  int or bool     n  number      p  pattern     m  match
 *     S  s or None  I  i or None       v  anything, opened           .  anything, as it is
 *     b  bytes      t  s or b          d  date or datetime    q  n, timedelta or Decimal
 *
 * A final * allows any number of the letter before it. What a primitive keeps or returns must come
 * as '.', since an opened cell is only a snapshot. A primitive that fails must have had no effect,
 * since CPython then does the whole operation. A ! before the letters says that it changes more
 * than what its record is made of, so that it must run just once, and in the order of the records.
 */
struct primitive {
    const char *name, *signature;
    struct value (*run)(const struct call *call); /* gives BAIL to fail */
    int variant;                                  /* for a function that serves several names */
};

/* The modules that have a table. Each ends with a zeroed entry. */
// clang-format off
#define PRIMITIVE_TABLES(X) \
    X(aggregate) X(arithmetic) X(binding) X(bytes) X(collections) X(compare) \
    X(cursor) X(decimal) X(deque) X(format) X(hash) X(heap) \
    X(instance) X(ip) X(ipv6) X(iterator) X(json) X(mapping) \
    X(math) X(os_path) X(pattern_cache) X(regex) X(repr) X(sequence) \
    X(set) X(split) X(statistics) X(text) X(text_tool) X(time) \
    X(time_format) X(time_parse) X(unicode) X(unicode_data) X(url) X(zone)
// clang-format on

#define DECLARE_TABLE(module) extern const struct primitive module##_primitives[];
PRIMITIVE_TABLES(DECLARE_TABLE)

/* NULL unless there is one of that name which takes so many arguments. */
const struct primitive *primitive_find(struct slice name, size_t count);

static inline bool primitive_has_effects(const struct primitive *primitive) {
    return *primitive->signature == '!';
}

/* A bit for each kind that an argument may have. */
uint64_t primitive_kinds(const struct primitive *primitive, size_t argument);
