/* parents/, children/ and lineage/. engine.h declares the functions. */
#pragma once

#include "engine.h"

/* How many digits K has in each of `count` names of the form K-operator. */
int links_number_width(size_t count);
