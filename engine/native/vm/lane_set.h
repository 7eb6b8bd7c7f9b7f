/* Sets of the lanes in which records run side by side (lanes.h). */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LANES = 64
};

/* A bit for each lane. */
typedef uint64_t lane_set;

#define EACH_LANE(set)                                                                             \
    for (lane_set rest = (set), lane; rest && (lane = (unsigned)__builtin_ctzll(rest), 1);         \
         rest &= rest - 1)

/* Within that loop, the set of its current lane. */
#define THIS_LANE ((lane_set)1 << lane)

/* The count must be from 1 to LANES. */
static inline lane_set first_lanes(size_t count) {
    return UINT64_MAX >> (LANES - count);
}

/* How many lanes there are up to the last of a set that is not empty. */
static inline size_t lane_span(lane_set set) {
    return LANES - (size_t)__builtin_clzll(set);
}
