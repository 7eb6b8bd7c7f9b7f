/*
 * Most questions of a time ask for its day, hour or minute. What a region does with one *sample* of
 * such a period then holds for all the times in it, and there are far fewer periods than times.
 */
#pragma once

#include "native/scan/region.h"

/* For a region on a loaded column of datetimes: a column like that, whose values are the samples of
 * the longest periods that may do; or NULL. It has no codes until periods_fill(). */
struct column *periods_of(struct row_plan *plan, const struct region *region);
void periods_fill(struct row_plan *plan, struct column *periods, const struct column *times);

/* False of a time that the region has made of a sample by setting its second. */
bool periods_may_be_sample(struct value value);

/* Whether an instruction, in these lanes, may see more of a sample than its period. */
bool periods_are_exceeded(const struct row_plan *plan, const struct column *periods,
                          const struct column *times, const struct lanes *lanes,
                          const struct instruction *at, lane_set active);
