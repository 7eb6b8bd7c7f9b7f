/* How a lowered step has fared in its tasks so far, for `explain`. */
#pragma once

#include "base/read_profile.h"

struct step_profile {
    uint64_t records;
    uint64_t python_records; /* that CPython ran, or did an operation of */
    uint64_t call_outs;
    uint64_t native_time, python_time; /* nanoseconds */
    char *reason;                      /* the one that cost any task the most, or NULL */
    uint64_t reason_weight;            /* that cost */
    struct read_profile input;
};

/* Adds one function's fields of MESSAGE_PROFILE. */
void step_profile_add(struct step_profile *profile, struct wire *in);
void step_profile_release(struct step_profile *profile);
