/* Numbers to and from decimal text, exactly as Python has them, whatever the locale. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    NUMBER_ROOM = 32 /* bytes that `out` must have */
};

/* These write repr(), without a NUL, and return its size. */
size_t number_format_int(int64_t integer, char *out);
size_t number_format_float(double real, char *out);

/* |real| * 10**places, rounded half to even without error. False if that is out of easy reach. */
bool number_scale(double real, int64_t places, uint64_t *scaled);

/* round(real, places), on the same terms. */
bool number_round(double real, int64_t places, double *rounded);

/*
 * These read a sign and ASCII digits, and for a float a point and an exponent. False leaves the
 * verdict to Python, which also knows spaces, underscores, "inf" and larger integers.
 */
bool number_parse_int(struct slice text, int64_t *integer);
bool number_parse_float(struct slice text, double *real);
