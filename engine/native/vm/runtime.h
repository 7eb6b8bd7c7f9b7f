/* What all of the machine shares: its private kinds of value, and how an operation fails. */
#pragma once

#include "record/stream.h"

enum private_kind {
    VALUE_BAIL = VALUE_PRIVATE, /* no value: CPython must do this operation */
    VALUE_CELL,                 /* something with an identity: see cell.h */
    VALUE_SET,                  /* an opened cell's contents: see set.h */
    VALUE_SUBDICT,              /* the same: see collections.h */
    VALUE_DEQUE,                /* the same: see deque.h */
    VALUE_RANGE,                /* items: start, stop, step */
    VALUE_VIEW,                 /* items: a dict; flags: enum view */
    VALUE_PATTERN,              /* see regex.h */
    VALUE_MATCH,
    VALUE_RAW_JSON, /* text that was checked but not parsed, found only inside a CELL_JSON */
    VALUE_END,      /* what a cursor gives last */
    VALUE_ITEMS_CURSOR,
    VALUE_CELL_CURSOR,
    VALUE_OTHER_CURSOR,
    VALUE_ROW, /* a record of a chunk that is not built, found only in lanes: see scan/row_plan.h */
    VALUE_RESUME /* where a generator goes on */
};

_Static_assert(VALUE_RESUME < 64, "a set of kinds is one word");

enum view {
    VIEW_KEYS,
    VIEW_VALUES,
    VIEW_ITEMS
};

enum {
    /* A record may use this much before its garbage is collected. A primitive that would leave
     * more garbage, or make a longer text, fails. */
    RECORD_MEMORY = 16 << 20,
    MOST_ITEMS = 1 << 26
};

/*
 * A failure may say what Python is sure to raise for it, in the flags of its VALUE_BAIL. A handler
 * that only catches the exception then runs without CPython.
 */
enum raised {
    RAISED_UNKNOWN,
    RAISED_VALUE_ERROR,
    RAISED_KEY_ERROR,
    RAISED_INDEX_ERROR,
    RAISED_TYPE_ERROR,
    RAISED_ATTRIBUTE_ERROR,
    RAISED_ZERO_DIVISION_ERROR,
    RAISED_JSON_ERROR,       /* json.JSONDecodeError */
    RAISED_INVALID_OPERATION /* decimal.InvalidOperation */
};

/* The outcome of a test. */
enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_BAIL
};

#define HOT static inline __attribute__((always_inline))

#define BAIL ((struct value){.kind = VALUE_BAIL})
#define RAISE(what) ((struct value){.kind = VALUE_BAIL, .flags = RAISED_##what})
#define NONE ((struct value){.kind = VALUE_NONE})

static inline bool is_bail(struct value value) {
    return UNLIKELY(value.kind == VALUE_BAIL);
}

static inline bool is_integer(struct value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL;
}

static inline bool is_sequence(struct value value) {
    return value.kind == VALUE_TUPLE || value.kind == VALUE_LIST;
}

static inline double real_of(struct value number) {
    return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

static inline enum answer answer_of(bool truth) {
    return truth ? ANSWER_YES : ANSWER_NO;
}

static inline struct value value_answer(enum answer answer) {
    return answer == ANSWER_BAIL ? BAIL : value_bool(answer == ANSWER_YES);
}

static inline struct value value_items(int kind, struct value *items, size_t size) {
    return (struct value){.kind = (uint16_t)kind, .size = (uint32_t)size, .items = items};
}

/* A private value that points to its own structure. */
static inline struct value value_private(enum private_kind kind, const void *structure) {
    return (struct value){.kind = (uint16_t)kind, .text = structure};
}

static inline void *private_of(struct value value) {
    return value.items;
}

/* Part of a str or bytes. */
static inline struct value value_part(struct value text, size_t start, size_t end) {
    text.text += start;
    text.size = (uint32_t)(end - start);
    return text;
}

static inline struct value *items_new(size_t count, struct arena *arena) {
    return arena_allocate(arena, count * sizeof(struct value));
}

/* Gives back all of the latest allocation but the first `count` items. */
static inline void items_trim(struct value *items, size_t count, struct arena *arena) {
    arena->next = (char *)(items + count);
}

static inline void items_reverse(struct value *items, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct value first = items[i];

        items[i] = items[count - 1 - i];
        items[count - 1 - i] = first;
    }
}
