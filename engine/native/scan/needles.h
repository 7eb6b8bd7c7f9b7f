/* What a line must hold for a pipeline to give anything for it, or to have any effect. */
#pragma once

#include "native/vm/activation.h"

/* None if any line may. */
struct needles needles_find(const struct activation *activation, bool externals_are_fixed);
