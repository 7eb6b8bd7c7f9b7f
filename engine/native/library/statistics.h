/* The statistics module, and math.fsum(). */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive statistics_primitives[];
