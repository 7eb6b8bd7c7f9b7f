/* Implements the part of record/cpython.h that record/aliases.h needs. */
#pragma once

#include "extension/bridge.h"

/* Whether something else holds a part of it that can change. */
bool sharing_has_shared_part(const struct value *value);
