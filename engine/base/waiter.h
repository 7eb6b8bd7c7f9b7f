/* Someone who may block in the engine, and the reasons for which they would stop. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Zeroed, it waits for as long as it takes. */
struct waiter {
    atomic_bool interrupted; /* the call fails with EINTR */
    int64_t deadline;        /* by clock_now(); past it the call fails with ETIMEDOUT */
};
