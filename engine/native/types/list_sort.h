/* sorted(), stable as Python's is. */
#pragma once

#include "native/vm/runtime.h"

/*
 * A new VALUE_LIST of a sequence's items in the order of their keys, which may be the items
 * themselves. BAIL unless every comparison had an answer, since Python would make other ones.
 */
struct value sort_by(struct value items, struct value keys, bool descending, struct arena *arena);
