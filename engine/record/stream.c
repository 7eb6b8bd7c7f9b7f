#include "record/stream.h"

struct task_metrics task_metrics;
