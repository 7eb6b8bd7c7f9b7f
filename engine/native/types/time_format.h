/* Dates, datetimes and timedeltas as text. */
#pragma once

#include "native/vm/primitive.h"

enum {
    TIME_ROOM = 160 /* bytes that `out` must have */
};

/* These return the size of what they wrote. time_format_iso() takes no timedelta. */
size_t time_format_str(struct value time, char *out);
size_t time_format_repr(struct value time, char *out);
size_t time_format_iso(struct value moment, char *out);

/* strftime() of a date or a datetime. */
struct value time_format(struct value moment, struct value format, struct arena *arena);
