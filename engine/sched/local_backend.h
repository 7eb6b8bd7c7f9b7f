/* The built-in engine: workers are forks of the zygote. */
#pragma once

#include "sched/backend.h"

struct backend *local_backend_new(struct zygote *zygote, const struct engine_options *options);
