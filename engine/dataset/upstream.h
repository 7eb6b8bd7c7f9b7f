/* sc.rdd(): one script's use of another's dataset. */
#pragma once

#include "dataset/driver_request.h"

/* MESSAGE_DATASET. */
bool upstream_import(struct request *request, struct error *error);
