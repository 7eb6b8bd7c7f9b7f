/* The functions of _engine that concern this process: its socket, its children, its tasks. */
#pragma once

#include "extension/bridge.h"

bool process_init(PyObject *module);
