/* sc.expire(): how long a script's untracked readings hold. */
#pragma once

#include "dataset/driver_request.h"

/* Before the script runs, and once it has given its result. That fails if it must start again. */
void expiry_begin(struct session *session);
bool expiry_end(struct session *session, struct error *error);

/* MESSAGE_EXPIRE. */
bool expiry_set(struct request *request, struct error *error);
