/* What a text must hold for a pipeline to give anything for its record, or to have any effect. */
#pragma once

#include "native/vm/activation.h"

/* For the str that an instruction of a pipeline has just given. None if any str may. */
struct needles needles_find(const struct activation *activation, const struct instruction *after,
                            bool externals_are_fixed);
