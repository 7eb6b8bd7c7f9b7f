/*
 * The one error type. A function that can fail takes `struct error *` last, and returns false or
 * NULL after filling it in. An error owns nothing, so it may be copied or forgotten.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct error {
    int code;           /* what a reader gets: EIO, ESTALE, ENOSPC, EINTR ... */
    uint64_t origin;    /* the input record at fault (see struct batch), or 0 */
    char message[4000]; /* for people: the cause and what to do, without a final newline */
};

/* Starts the error afresh. The arguments may point into its old message. */
void error_format(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds errno's text. The code is ENOSPC for a full disk and otherwise EIO. */
void error_format_system(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the message. */
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_failure(void) {
    return false;
}

/* For `return error_set(...)`: both are false. */
#define error_set(...) (error_format(__VA_ARGS__), error_failure())
#define error_system(...) (error_format_system(__VA_ARGS__), error_failure())
