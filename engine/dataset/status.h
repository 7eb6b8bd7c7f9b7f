/* The small texts of a .rdd folder. engine.h declares target_report(). */
#pragma once

#include "engine.h"
