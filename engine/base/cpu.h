/* Which instructions may be used, decided at run time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* RDDFS_PORTABLE=1 says no, so that tests run the portable paths too. Ask once, not per record. */
static inline bool cpu_may_use_vectors(void) {
    const char *portable = getenv("RDDFS_PORTABLE");

    return !portable || strcmp(portable, "1") != 0;
}

#if defined(__x86_64__)

/* Marks a function that may run only if cpu_has_avx2(). */
#define CPU_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool cpu_has_avx2(void) {
    __builtin_cpu_init();
    return cpu_may_use_vectors() && __builtin_cpu_supports("avx2") &&
           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("popcnt");
}

#elif defined(__AARCH64EL__)

/* Every such processor has it. */
#define CPU_NEON

#endif
