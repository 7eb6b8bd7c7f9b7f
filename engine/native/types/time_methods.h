/* Making dates, datetimes and timedeltas, and their attributes and methods but for those of text.
 */
#pragma once

#include "native/vm/primitive.h"

extern const struct primitive time_primitives[];
