/*
 * Cells: the lists, dicts, sets and instances that the machine makes itself. Values point to them,
 * so aliases see each other's changes as in Python. A plain VALUE_LIST or VALUE_DICT never changes.
 *
 * A cell may start lazy, as the text that it would be made from. Its length or one item can then be
 * had without building the rest, even steps later. Anything else opens it first.
 */
#pragma once

#include "native/vm/runtime.h"

enum cell_state {
    CELL_LIST,
    CELL_DICT,
    CELL_SET,
    CELL_INSTANCE,
    CELL_GROUP, /* `origin` is the list of its values, once it has been read: see cursor.c */
    CELL_DEQUE,
    CELL_OBJECT,      /* Python has it now: see box.h */
    CELL_ACCUMULATOR, /* an external, which opens as BAIL: see binding.c */
    CELL_FIELDS,      /* lazy: text.split(separator) */
    CELL_WORDS,       /* lazy: text.split(), where all spaces are ASCII */
    CELL_JSON,        /* lazy: an object's members, some of them raw, keys perhaps repeated */
    CELL_EXTERNAL,    /* lazy: a copy of an object outside the function: see binding.h */
    CELL_MOVED        /* by the collector, to the cell that is its content */
};

struct cell {
    struct value content;
    struct arena *arena;
    uint8_t state;
    bool constant : 1, boxing : 1, unindexable : 1;
    bool settled : 1;   /* an external that no code changes: see binding.h */
    bool exporting : 1; /* it is in the record that is being exported */
    bool has_left : 1;  /* it was in an earlier one */
    char separator;
    uint8_t peeks;      /* items taken while lazy */
    uint32_t capacity;  /* in values */
    uint32_t version;   /* counts the times that keys came or went */
    uint32_t slot_mask; /* with slots, a hash index of a dict or set: see mapping.c */
    uint32_t *slots;
    union {
        struct object *original; /* of an external */
        struct value *origin;    /* one value more that a set, a defaultdict or a group needs */
    };
};

static inline struct value cell_new(enum cell_state state, struct value content,
                                    struct arena *arena) {
    struct cell *cell = arena_allocate(arena, sizeof *cell);

    *cell = (struct cell){.arena = arena, .state = (uint8_t)state};
    value_store(&cell->content, content);
    return value_private(VALUE_CELL, cell);
}

/* A new list, which takes the items over. */
static inline struct value cell_list(struct value *items, size_t size, struct arena *arena) {
    return cell_new(CELL_LIST, value_items(VALUE_LIST, items, size), arena);
}

static inline struct cell *cell_of(struct value value) {
    return private_of(value);
}

/* Builds a lazy cell's contents and gives them, or BAIL. */
struct value cell_build(struct cell *cell);

/* A cell's contents as they are now, or BAIL. Other values are given back. */
static inline struct value cell_open(struct value value) {
    if (value.kind != VALUE_CELL)
        return value;

    struct cell *cell = cell_of(value);
    return cell->state < CELL_FIELDS ? cell->content : cell_build(cell);
}

/* The opened cell, if the value is one of that sort and may be changed. Otherwise NULL. */
struct cell *cell_to_change(struct value value, enum cell_state state);

/* Makes room for `total` values, of which `used` are there. False if that is too many. */
bool cell_reserve(struct cell *cell, size_t used, size_t total);

static inline bool cell_append(struct cell *list, struct value item) {
    size_t size = list->content.size;

    if (size >= list->capacity && !cell_reserve(list, size, size + 1))
        return false;
    value_store(&list->content.items[size], item);
    list->content.size++;
    return true;
}

/*
 * A record in which each thing has an identity, as Python's own would. Lists, dicts and instances
 * are cells that may be changed. A NaN, which containers find by its identity, is an object.
 */
struct value cell_adopt(struct value value, struct arena *arena);

/* Whether it holds anything whose identity matters even if nothing is changed. */
bool cell_needs_identity(struct value value);

/* Whether it holds an object whose own code could change it, in any operation of CPython's. */
bool cell_hides_code(struct value value);

static inline bool is_pair(struct value value) {
    return value.kind == VALUE_TUPLE && value.size == 2;
}

/* Whether it is one of the commonest values that need no closer look before they leave. */
static inline bool is_plain(struct value value) {
    return is_scalar(value) ||
           (is_pair(value) && is_scalar(value.items[0]) && is_scalar(value.items[1]));
}

struct export {
    struct arena *arena;
    bool keeps_externals; /* a copy of one will not do */
    bool keeps_cells;     /* nor of any other */
    bool reuses_cells;    /* they may be changed afterwards */
    bool has_objects;     /* found */
};

/* A copy without private kinds, or BAIL if it has to be boxed, as it must if it holds a cell twice.
 */
struct value cell_export(struct export *export, struct value value);
