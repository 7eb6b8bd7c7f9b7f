/* The rarer functions of math, and of ints and floats. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive math_primitives[];
