/*
 * Iteration. A cursor is a value, so that it can live in a register. Over a cell it sees changes
 * as Python's iterators do. One that fails has not moved, and can go on as a Python iterator.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/box.h"
#include "native/vm/primitive.h"

enum {
    GROUP_ADOPTED = 1 /* a flag of the VALUE_GROUP in a CELL_GROUP */
};

/* A VALUE_OTHER_CURSOR. Another module may make its own sort, by giving `next` and `box`. */
struct cursor {
    struct value (*next)(struct cursor *cursor);
    struct value source; /* the only value in it that the collector follows */
    struct arena *arena;
    uint64_t position;
    uint64_t given;
    enum view view;
    uint32_t version, size; /* of a dict's cell, at the start */
    struct stream *stream;  /* of a group, until its end */
    struct batch batch;
    bool failed;
    bool (*box)(struct boxing *boxing, const struct cursor *cursor, struct value *object);
};

struct value cursor_start(struct cursor cursor);

/* iter(iterable), or BAIL. */
struct value cursor_new(struct value iterable, struct arena *arena);

HOT struct value cursor_next_other(struct value cursor) {
    struct cursor *state = private_of(cursor);

    if (cursor.kind != VALUE_OTHER_CURSOR)
        return BAIL;

    struct value item = state->next(state);
    state->given += !is_bail(item);
    return item;
}

/* Takes the next item if it is at hand in a tuple or list. False leaves it to cursor_next(). */
HOT bool cursor_take(struct value *cursor, struct value *item) {
    if (cursor->kind == VALUE_ITEMS_CURSOR && cursor->size) { /* size: how many are left */
        cursor->size--;
        value_store(item, value_load(cursor->items++));
        return true;
    }
    if (cursor->kind != VALUE_CELL_CURSOR) /* size: the next index */
        return false;

    const struct value *list = &cell_of(*cursor)->content;
    if (list->kind != VALUE_LIST || cursor->size >= list->size)
        return false;
    value_store(item, value_load(&list->items[cursor->size++]));
    return true;
}

/* The next item, a VALUE_END or BAIL. */
HOT struct value cursor_next(struct value *cursor) {
    struct value item;

    if (cursor->kind == VALUE_OTHER_CURSOR)
        return cursor_next_other(*cursor);
    if (cursor_take(cursor, &item))
        return item;
    if (cursor->kind == VALUE_CELL_CURSOR) {
        if (UNLIKELY(cell_of(*cursor)->content.kind != VALUE_LIST))
            return BAIL;
        *cursor = value_items(VALUE_ITEMS_CURSOR, NULL, 0); /* for good, even if the list grows */
    }
    return cursor->kind == VALUE_ITEMS_CURSOR ? (struct value){.kind = VALUE_END} : BAIL;
}

/* All the items as a tuple or list, which may be a snapshot of a cell; or BAIL. */
struct value cursor_collect(struct value iterable, struct arena *arena);

/* The same, but a set will do, since the caller does not mind the order. */
struct value cursor_collect_unordered(struct value iterable, struct arena *arena);

/* Boxes a cursor, a range or a view. */
bool cursor_box(struct boxing *boxing, struct value *value);

/*
 * Boxes those of the values that are cursors over a dict or set which CPython has by now. That must
 * be done before it changes one, since its iterators then go on in ways of their own.
 */
bool cursor_follow(struct boxing *boxing, struct value *values, size_t count);

/* Moves a VALUE_OTHER_CURSOR to an arena, and gives the value in it that must follow. */
struct value *cursor_move(struct value *cursor, struct arena *arena);

/* len() of a VALUE_RANGE */
uint64_t cursor_range_length(struct value range);
