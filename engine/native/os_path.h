/* The functions of os.path that only look at text. */
#pragma once

#include "native/primitive.h"

extern const struct primitive os_path_primitives[];
