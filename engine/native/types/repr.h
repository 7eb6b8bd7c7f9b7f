/* Whole values as text: str(), repr() and json.dumps(). */
#pragma once

#include "native/vm/primitive.h"

enum {
    SCALAR_ROOM = 160
};

/* Writes str() of a time or a Decimal into SCALAR_ROOM bytes. Returns its size. */
size_t repr_scalar(struct value value, char *out);

/* The same as a str. */
struct value repr_scalar_str(struct value value, struct arena *arena);

/* str(value) */
struct value repr_str(struct value value, struct arena *arena);
