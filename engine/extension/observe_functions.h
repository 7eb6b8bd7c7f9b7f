/* Both ends of observe/observer.h: the filter, and on Spark's executors the observer too. */
#pragma once

#include "extension/bridge.h"

bool observe_init(PyObject *module);
