/* sum(), min(), max() and sorted() */
#pragma once

#include "native/primitive.h"

extern const struct primitive summary_primitives[];
