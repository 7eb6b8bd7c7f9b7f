/*
 * Iteration. A cursor is a value, so that it can live in a register. Over a cell it sees changes
 * as Python's iterators do. One that fails has not moved, and can go on as a Python iterator.
 */
#pragma once

#include "native/box.h"
#include "native/cell.h"
#include "native/primitive.h"

enum {
    GROUP_ADOPTED = 1 /* a flag of a VALUE_GROUP: its values go through cell_adopt() */
};

extern const struct primitive cursor_primitives[];

/* iter(iterable), or BAIL. */
struct value cursor_new(struct value iterable, struct arena *arena);

struct value cursor_next_other(struct value cursor);

/* The next item, a VALUE_END or BAIL. */
static inline struct value cursor_next(struct value *cursor) {
    struct value state = value_load(cursor);
    struct value item = {.kind = VALUE_END};

    if (state.kind == VALUE_CELL_CURSOR) { /* size: the next index */
        const struct value *list = &cell_of(state)->content;

        if (UNLIKELY(list->kind != VALUE_LIST))
            return BAIL;
        if (state.size < list->size)
            item = value_load(&list->items[state.size++]);
        else /* for good, even if the list grows */
            state = value_items(VALUE_ITEMS_CURSOR, NULL, 0);
    } else if (state.kind == VALUE_ITEMS_CURSOR) { /* size: how many are left */
        if (state.size == 0)
            return item;
        state.size--;
        item = value_load(state.items++);
    } else {
        return cursor_next_other(state);
    }
    value_store(cursor, state);
    return item;
}

/* All the items as a tuple or list, which may be a snapshot of a cell; or BAIL. */
struct value cursor_collect(struct value iterable, struct arena *arena);

/* The same, but a set will do, since the caller does not mind the order. */
struct value cursor_collect_unordered(struct value iterable, struct arena *arena);

/* Boxes a cursor, a range or a view. */
bool cursor_box(struct boxing *boxing, struct value *value);

/* Moves a VALUE_OTHER_CURSOR to an arena, and gives the value in it that must follow. */
struct value *cursor_move(struct value *cursor, struct arena *arena);

/* len() of a VALUE_RANGE */
uint64_t cursor_range_length(struct value range);
