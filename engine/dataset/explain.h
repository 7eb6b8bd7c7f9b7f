/* `explain` and `lineage.dot`: the steps that the user wrote, by stage. */
#pragma once

#include "dataset/catalog.h"

void explain_as_text(const struct subject *subject, struct buffer *out);
void explain_as_dot(const struct subject *subject, struct buffer *out);
