/* sc.expire(): a dataset that is computed anew when it has reached an age. */
#pragma once

#include "dataset/driver_request.h"

/* Before the script runs, and once it has given its result. */
void expiry_begin(struct session *session);
void expiry_end(struct session *session);

/* MESSAGE_EXPIRE. */
bool expiry_set(struct request *request, struct error *error);
