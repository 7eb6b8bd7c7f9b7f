/* What containers and text have in common: length, items, slices, `in`; and the methods of lists.
 */
#pragma once

#include "native/vm/primitive.h"

struct value sequence_length(struct value value);
struct value sequence_item(struct value container, struct value key);
enum answer sequence_contains(struct value container, struct value item, struct arena *arena);

/* a + b and sequence * times */
struct value sequence_add(struct value a, struct value b, struct arena *arena);
struct value sequence_repeat(struct value sequence, int64_t times, struct arena *arena);

/* list += iterable, giving the list. */
struct value sequence_extend(struct value list, struct value iterable);
