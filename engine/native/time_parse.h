/* Text as dates and datetimes: strptime() and fromisoformat(). */
#pragma once

#include "native/primitive.h"

extern const struct primitive time_parse_primitives[];
