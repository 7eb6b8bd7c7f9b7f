/* add_to_moments() and add_to_summary() of pyspark/statcounter.py, for ints and floats. */
#pragma once

#include "record/value.h"

/* Updates a state of either in place, for as long as it can. Gives how many records that was. */
size_t moments_add(struct value *state, const struct value *records, size_t count);
