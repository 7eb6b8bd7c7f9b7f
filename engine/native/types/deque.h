/*
 * collections.deque. It is a CELL_DEQUE whose contents are a VALUE_DEQUE, so that a primitive which
 * does not know of it fails. Its items lie in a row, which slides along a larger allocation.
 *
 * The cell's `slot_mask` is the room before the items, and `origin` its maxlen, if it has one.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/box.h"

/* These two fail on any other value. */
struct value deque_append(struct value deque, struct value item);
struct value deque_extend(struct value deque, struct value iterable);

/* deque.pop(), or popleft() */
struct value deque_pop(struct cell *deque, bool from_left);
void deque_clear(struct cell *deque);

struct value deque_iterate(struct value deque, struct arena *arena);
bool deque_box(struct boxing *boxing, const struct cell *deque, struct value contents,
               struct value *object);
