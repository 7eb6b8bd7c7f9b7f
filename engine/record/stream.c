#include "record/stream.h"

#include <time.h>

struct task_metrics task_metrics;
struct batching batching;

long batching_tick(void) {
    struct timespec now = {0};

    if (batching.timed)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_nsec;
}
