/* format(value, specification), on which f-strings, str.format() and % are built. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive format_primitives[];
