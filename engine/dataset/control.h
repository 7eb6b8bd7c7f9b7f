/* `persist` and `drop`. engine.h declares the functions that write them. */
#pragma once

#include "base/protocol.h"

const char *control_level_name(enum storage_level level);
