/* urllib.parse, for str. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive url_primitives[];
