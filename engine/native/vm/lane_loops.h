/*
 * Tight loops over the lanes of lanes.h, for the commonest opcodes on the commonest kinds. What
 * is the same for all lanes, such as a constant operand, is looked at once.
 */
#pragma once

#include "native/vm/lane_set.h"
#include "native/vm/program.h"

struct lane_operands {
    const struct value *a, *b; /* each is a column, with a value for every lane */
    struct value *out;
    bool b_is_constant;
    struct arena *arena;
};

struct lane_outcome {
    lane_set missed; /* these are untouched, and left to the general code */
    lane_set failed; /* a test did not hold */
};

struct lane_outcome lane_loop(const struct instruction *at, const struct lane_operands *operands,
                              lane_set active);

/* Copies from `a` the scalars, and tuples of them two deep, which need no export. Gives the rest.
 */
lane_set lane_copy_shallow(const struct lane_operands *operands, lane_set active);
