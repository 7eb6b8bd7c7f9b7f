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
#include "base/buffer.h"

enum value_kind {
    VALUE_NONE,
    VALUE_BOOL, /* integer: 0 or 1 */
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_DATE, /* these four are laid out in scalar.h */
    VALUE_DATETIME,
    VALUE_TIMEDELTA,
    VALUE_DECIMAL,
    VALUE_STR, /* text, size: valid UTF-8 */
    VALUE_BYTES,
    VALUE_TUPLE, /* items, size */
    VALUE_LIST,
    VALUE_DICT,     /* items: key, value, key ...; size counts pairs; keys are distinct */
    VALUE_INSTANCE, /* items, size: its fields; flags: the number of its shape (shape.h) */
    VALUE_OBJECT,   /* object: any Python object, kept alive by the arena that it came with */
    VALUE_PICKLED,  /* text, size: an object that nobody has needed since it was stored */
    VALUE_GROUP,    /* group: one key's values, perhaps more than fit in memory */
    VALUE_PRIVATE   /* the native machine's own kinds start here, and never leave it */
};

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
