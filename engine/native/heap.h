/* heapq's operations on a list. */
#pragma once

#include "native/primitive.h"

extern const struct primitive heap_primitives[];
