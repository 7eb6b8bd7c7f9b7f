/* Text as dates and datetimes: strptime() and fromisoformat(). */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive time_parse_primitives[];
