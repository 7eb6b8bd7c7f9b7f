/*
 * Frees the machine's garbage, by copying what is still in use into another arena. Most records
 * never need it: their arena is reset long before it is full.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "native/vm/runtime.h"

/* Start with only `arena` set, which is where things go. */
struct collector {
    struct arena *arena;
    struct map moved; /* what may be shared, by where it was */
    VECTOR(struct value) unscanned;
};

/* Moves the value, and later all that it leads to. Cells that it leaves behind are spoilt. */
void collector_move(struct collector *collector, struct value *value);

/* After this the old arena can be released. */
void collector_finish(struct collector *collector);

/* A copy of a value without private kinds, which outlives the batch that it came with. */
struct value collector_keep(struct value value, struct arena *arena);

/* The size at which to collect again, so that the copying is a small share of the work. */
size_t collector_limit(const struct arena *arena);
