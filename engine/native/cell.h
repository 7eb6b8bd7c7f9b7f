/*
 * Cells: the lists, dicts and sets that the machine makes itself. Values point to them, so aliases
 * see each other's changes as in Python. A plain VALUE_LIST or VALUE_DICT is never changed.
 *
 * A cell may start lazy, as the text that it would be made from. Its length or one item can then be
 * had without building the rest, even steps later. Anything else opens it first.
 */
#pragma once

#include "native/runtime.h"

enum cell_state {
    CELL_LIST,
    CELL_DICT,
    CELL_SET,
    CELL_FIELDS, /* lazy: text.split(separator) */
    CELL_WORDS,  /* lazy: text.split(), where all spaces are ASCII */
    CELL_NAMED,  /* a named tuple or a Row, which opens as a tuple: see named.h */
    CELL_JSON    /* lazy: an object's members, some of them raw, keys perhaps repeated */
};

struct cell {
    struct value content;
    struct arena *arena;
    uint8_t state;
    bool constant;
    char separator;
    uint8_t peeks;      /* items taken while lazy */
    uint32_t capacity;  /* in values */
    uint32_t version;   /* counts the times that keys came or went */
    uint32_t slot_mask; /* with slots, a hash index of a dict or set: see mapping.c */
    uint32_t *slots;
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

static inline bool cell_is_named(struct value value) {
    return value.kind == VALUE_CELL && cell_of(value)->state == CELL_NAMED;
}

/* Builds a lazy cell's contents and gives them, or BAIL. */
struct value cell_build(struct cell *cell);

/* A cell's contents as they are now, or BAIL. Other values are given back. */
static inline struct value cell_open(struct value value) {
    if (value.kind != VALUE_CELL)
        return value;

    struct cell *cell = cell_of(value);
    return cell->state <= CELL_SET ? cell->content : cell_build(cell);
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

/* A record whose lists and dicts are copies that may be changed, as Python's own would be. */
struct value cell_adopt(struct value value, struct arena *arena);

struct value cell_export_deeply(struct value value, struct arena *arena);

static inline bool is_pair(struct value value) {
    return value.kind == VALUE_TUPLE && value.size == 2;
}

/* Whether it is one of the commonest values that need no closer look before they leave. */
static inline bool is_plain(struct value value) {
    return is_scalar(value) ||
           (is_pair(value) && is_scalar(value.items[0]) && is_scalar(value.items[1]));
}

/* The same value without private kinds, fit to leave the machine, or BAIL. */
static inline struct value cell_export(struct value value, struct arena *arena) {
    return is_plain(value) ? value : cell_export_deeply(value, arena);
}
