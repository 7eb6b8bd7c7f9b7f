/* A driver's requests for the records of some partitions of a step. protocol.h has their fields. */
#pragma once

#include "dataset/driver_request.h"

bool action_start(struct request *request, struct error *error);
bool action_next(struct request *request, struct error *error);
bool action_forget(struct request *request, struct error *error);

/* Ends those that the driver left open. */
void actions_release(struct session *session);
