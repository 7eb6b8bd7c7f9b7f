/* sum(), min(), max(), sorted() and bisection. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive aggregate_primitives[];
