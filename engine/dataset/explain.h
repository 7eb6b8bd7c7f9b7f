/* `explain` and `lineage.dot`: the steps that the user wrote, by stage. */
#pragma once

#include "dataset/resolved_target.h"

void explain_as_text(const struct resolved_target *resolved, struct buffer *out);
void explain_as_dot(const struct resolved_target *resolved, struct buffer *out);
