/*
 * A Python value without Python: what streams carry and the native machine computes on.
 *
 * A value owns nothing. Its text and items lie in an input block or an arena, and MEMORY_PADDING
 * bytes past any text may be read. Only exact built-in types have a native kind: a subclass, an
 * integer past 64 bits or a str with a lone surrogate is a VALUE_OBJECT.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/assertion.h"
#include "base/buffer.h"
#include "record/kinds.h"

enum value_flag {
    VALUE_ASCII = 1 /* a str known to be ASCII; without the flag it may be either */
};

enum {
    VALUE_MOST_DEPTH = 64 /* deeper nesting stays an object, so recursion over values is bounded */
};

struct value {
    uint16_t kind, flags;
    uint32_t size;
    union {
        int64_t integer;
        double real;
        const char *text;
        struct value *items;
        struct object *object;
        struct group *group;
    };
};

/* Whether its kind has any of these traits, which must be a constant. */
#define value_has(value, traits) ((bool)(KINDS_WITH(traits) >> (value).kind & 1))

static inline bool is_inline(struct value value) {
    return value_has(value, KIND_INLINE);
}

static inline bool is_scalar(struct value value) {
    return value_has(value, KIND_SCALAR);
}

static inline bool is_number(struct value value) {
    return value_has(value, KIND_NUMBER);
}

static inline bool has_items(struct value value) {
    return value_has(value, KIND_ITEMS);
}

/* How many values its `items` holds, if it has any. */
static inline size_t item_count(struct value value) {
    return has_items(value) ? (size_t)value.size << (value.kind == VALUE_DICT) : 0;
}

static inline struct value value_int(int64_t integer) {
    return (struct value){.kind = VALUE_INT, .integer = integer};
}

static inline struct value value_bool(bool truth) {
    return (struct value){.kind = VALUE_BOOL, .integer = truth};
}

static inline struct value value_float(double real) {
    return (struct value){.kind = VALUE_FLOAT, .real = real};
}

static inline struct value value_str(const char *text, size_t size, uint16_t flags) {
    return (struct value){.kind = VALUE_STR, .flags = flags, .size = (uint32_t)size, .text = text};
}

static inline struct value value_bytes(struct slice bytes) {
    return (struct value){.kind = VALUE_BYTES, .size = (uint32_t)bytes.size, .text = bytes.data};
}

/* A tuple or list whose items the caller fills in. */
static inline struct value value_sequence(enum value_kind kind, size_t size, struct arena *arena) {
    struct value *items = arena_allocate(arena, size * sizeof *items);

    return (struct value){.kind = (uint16_t)kind, .size = (uint32_t)size, .items = items};
}

static inline struct value value_pair(struct value first, struct value second,
                                      struct arena *arena) {
    struct value pair = value_sequence(VALUE_TUPLE, 2, arena);

    pair.items[0] = first;
    pair.items[1] = second;
    return pair;
}

static inline struct slice value_slice(struct value text) {
    return (struct slice){text.text, text.size};
}

/*
 * Values are read soon after they are written, and a load stalls unless one store covers it. So
 * the hot paths move them as two words, never field by field or as one vector.
 */
static inline struct value value_load(const struct value *from) {
    uint64_t words[2];
    struct value value;

    memcpy(&words[0], from, sizeof *words);
    memcpy(&words[1], &from->integer, sizeof *words);
    __asm__("" : "+r"(words[0]), "+r"(words[1]));
    memcpy(&value, &words[0], sizeof *words);
    value.integer = (int64_t)words[1];
    return value;
}

static inline void value_store(struct value *to, struct value value) {
    uint64_t head;
    int64_t body = value.integer;

    memcpy(&head, &value, sizeof head);
    __asm__("" : "+r"(head), "+r"(body));
    memcpy(to, &head, sizeof head);
    to->integer = body;
}
