/* Sets of the lanes in which records run side by side (lockstep.h). */
#pragma once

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
