/* Python's operators and numeric built-ins, within 64-bit integers and doubles. */
#pragma once

#include "native/vm/primitive.h"

/* These also serve the other kinds that have the operator. */
struct value arithmetic_add(struct value a, struct value b, struct arena *arena);
struct value arithmetic_subtract(struct value a, struct value b, struct arena *arena);
struct value arithmetic_multiply(struct value a, struct value b, struct arena *arena);

/* int(value) and float(value) */
struct value arithmetic_int(struct value value);
struct value arithmetic_float(struct value value);
