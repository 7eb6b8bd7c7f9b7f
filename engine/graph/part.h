/* What a part is computed from. Any of this may read a little of an input, to lay its grid. */
#pragma once

#include "graph/stand_in.h"

/*
 * In order. A partition of a file that is cut into blocks is made of its pieces, and PART_ALL of
 * the scatters of blocks, wherever its steps allow.
 */
uint64_t part_input_count(struct part part);
struct part part_input(struct part part, uint64_t index);

/* Consecutive parts of one step. */
struct part_run {
    struct step *step;
    uint64_t first, count;
};

/* Those of a stand-in of the part's step that hold any of its records. */
struct part_run part_within(struct part part, struct step *stand_in);

/* Those that hold just its records: its pieces, or else the part alone. */
struct part_run part_pieces(struct part part);
