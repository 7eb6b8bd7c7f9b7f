/* urllib.parse, for str. */
#pragma once

#include "native/primitive.h"

extern const struct primitive url_primitives[];
