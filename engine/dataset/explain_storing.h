/* What `explain` says of how a step is stored without being asked. */
#pragma once

#include "dataset/resolved_target.h"

/* Appends a line, unless there is nothing to say. Returns whether any of it is stored. */
bool explain_storing(struct engine *engine, struct step *step, struct buffer *out);
