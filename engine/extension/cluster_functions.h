/* The functions of the extension that only rddfs.cluster needs. */
#pragma once

#include "extension/bridge.h"

bool cluster_init(PyObject *module);
