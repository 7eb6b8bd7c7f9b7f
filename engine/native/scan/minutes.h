/*
 * Most questions of a time ask for its day, hour or minute. What a region does with the start of a
 * minute then holds for all the times in it, and there are far fewer minutes than times.
 */
#pragma once

#include "native/scan/row_plan.h"

/* A column like a loaded one of datetimes, whose values are the starts of their minutes; or NULL.
 * It has no codes until minutes_fill(). */
struct column *minutes_of(struct row_plan *plan, const struct column *times);
void minutes_fill(struct row_plan *plan, struct column *minutes, const struct column *times);

/* Whether an instruction, in these lanes, may see more of a datetime than its minute. */
bool minutes_are_exceeded(const struct row_plan *plan, const struct lanes *lanes,
                          const struct instruction *at, lane_set active);
