/*
 * A process forked from the zygote spends half of a short script's time in page faults. A spare one
 * takes them ahead, on a thread that runs only while a core is idle.
 */
#pragma once

#include "extension/bridge.h"

bool prefault_init(PyObject *module);
