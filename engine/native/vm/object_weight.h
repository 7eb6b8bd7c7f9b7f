/*
 * An arena keeps each object that CPython has given it, where Python would free one at its last
 * use. So a large new object must count towards the arena's size, to bring the next collection.
 */
#pragma once

#include "native/vm/runtime.h"

/* For the results of one site. `weight` starts at 0, and `calls` counts from 1. */
void object_weight_charge(struct value result, uint64_t calls, size_t *weight, struct arena *arena);
