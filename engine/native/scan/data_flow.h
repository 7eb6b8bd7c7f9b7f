/* Which registers a program's instructions read, when they run in lanes (vm/lanes.h). */
#pragma once

#include "native/scan/row_plan.h"

/* Fills `offsets`, which has room for MOST_OPERANDS, and gives how many they are. */
size_t flow_operands(const struct row_plan *plan, const struct instruction *at, uint32_t *offsets);

/* Whether it gives a tuple of its operands, which cannot fail. */
bool flow_makes_tuple(const struct instruction *at);

/* Whether, from there on, the record in hand may read what the register now holds. */
bool flow_is_live(struct row_plan *plan, const struct instruction *from, uint32_t offset);
