/* heapq's operations on a list. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive heap_primitives[];
