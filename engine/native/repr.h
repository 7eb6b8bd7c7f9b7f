/* Whole values as text: str(), repr() and json.dumps(). */
#pragma once

#include "native/primitive.h"

extern const struct primitive repr_primitives[];

/* str(value) */
struct value repr_str(struct value value, struct arena *arena);
