/* The functions of os.path that only look at text, and fnmatch. */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive os_path_primitives[];
