/* Keeps `ls -l` from waiting for inputs that have stalled. engine.h declares content_glance(). */
#pragma once

#include "engine.h"
