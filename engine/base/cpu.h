/* Which instructions may be used, decided at run time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

/* Marks a function that may run only if cpu_has_avx2(). */
#define CPU_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

/* RDDFS_PORTABLE=1 says no, so that tests run the portable paths too. Ask once, not per record. */
static inline bool cpu_has_avx2(void) {
    const char *portable = getenv("RDDFS_PORTABLE");

    if (portable && strcmp(portable, "1") == 0)
        return false;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

#else

static inline bool cpu_has_avx2(void) {
    return false;
}

#endif
