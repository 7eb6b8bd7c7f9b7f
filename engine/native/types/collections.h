/*
 * Counter and defaultdict. Each is a CELL_DICT whose contents are a VALUE_SUBDICT, so that a
 * primitive which does not know of them fails. A defaultdict's `origin` has its factory, and an
 * example of what the factory gives, which is copied for each missing key.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/box.h"
#include "native/vm/primitive.h"

/* The flags of a VALUE_SUBDICT. */
enum subdict {
    SUBDICT_COUNTER,
    SUBDICT_DEFAULT,
    SUBDICT_OTHER /* an external, which can only be searched */
};

/* subdict[key], for a key that it lacks. */
struct value collections_missing(struct value subdict, struct value key);

/* counter.update(source), and the same for a source of one key. */
bool collections_count(struct cell *counter, struct value source);
bool collections_count_one(struct cell *counter, struct value key);

bool collections_box(struct boxing *boxing, const struct cell *cell, struct value contents,
                     struct value *object);
