/*
 * Named tuples and Rows that a pipeline makes for its own later steps. The machine does not have
 * their classes, so one that would leave it, or be printed, bails out.
 */
#pragma once

#include "native/primitive.h"

extern const struct primitive named_primitives[];

/* row[name], of a CELL_NAMED and a str. */
struct value named_item(struct value row, struct value name);
