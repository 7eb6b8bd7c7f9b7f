/*
 * Apache Spark, for --master. The gateway (rddfs/cluster/) is a second zygote, which holds the real
 * PySpark. Each of its "workers" is a thread that turns tasks into Spark jobs.
 */
#pragma once

#include "sched/backend.h"

/* Spark itself is not started until a task or a script needs it. */
struct backend *spark_backend_new(const struct engine_options *options, struct error *error);
