/* What the least and greatest values of a chunk's columns say of a program. */
#pragma once

#include "native/scan/row_plan.h"

/* Whether they show that no row gives a record or has an effect. */
bool bounds_rule_out_chunk(struct row_plan *plan);
