/*
 * How dates, times and Decimals lie in a value's sixteen bytes. One that does not fit is an object.
 *
 *                      integer                     size                  flags
 *     VALUE_DATE       its ordinal
 *     VALUE_DATETIME   microseconds from day 0,    its offset from UTC,  enum datetime_flag
 *                      in UTC if it is aware       in seconds
 *     VALUE_TIMEDELTA  microseconds
 *     VALUE_DECIMAL    its coefficient's low bits  and its high bits     2 * exponent + sign
 */
#pragma once

#include "record/value.h"

#define MICROSECONDS INT64_C(1000000) /* in a second */
#define DAY_SECONDS INT64_C(86400)
#define DAY_MICROSECONDS (DAY_SECONDS * MICROSECONDS)
/* 10 ** DECIMAL_DIGITS */
#define DECIMAL_LIMIT ((coefficient_t)100000000000000 * 100000000000000)

typedef unsigned __int128 coefficient_t;

enum {
    LAST_ORDINAL = 3652059, /* 9999-12-31; the first is 1 */
    DECIMAL_DIGITS = 28,    /* the default context's precision */
    DECIMAL_MOST_EXPONENT = 100
};

enum datetime_flag {
    DATETIME_AWARE = 2, /* its tzinfo is a `timezone` without a name */
    DATETIME_FOLD = 4
};

static inline bool value_is_time(struct value value) {
    return value_has(value, KIND_TIME);
}

static inline bool value_is_time_or_decimal(struct value value) {
    return value_has(value, KIND_PACKED);
}

static inline struct value value_date(int64_t ordinal) {
    return (struct value){.kind = VALUE_DATE, .integer = ordinal};
}

static inline struct value value_timedelta(int64_t microseconds) {
    return (struct value){.kind = VALUE_TIMEDELTA, .integer = microseconds};
}

/* From the microseconds that its own clock shows. */
static inline struct value value_datetime(int64_t wall, int32_t offset, unsigned flags) {
    return (struct value){.kind = VALUE_DATETIME,
                          .flags = (uint16_t)flags,
                          .size = (uint32_t)offset,
                          .integer = wall - offset * MICROSECONDS};
}

static inline int32_t datetime_offset(struct value datetime) {
    return (int32_t)datetime.size;
}

/* What its own clock shows. A date is at midnight. */
static inline int64_t datetime_wall(struct value moment) {
    return moment.kind == VALUE_DATE ? moment.integer * DAY_MICROSECONDS
                                     : moment.integer + datetime_offset(moment) * MICROSECONDS;
}

static inline bool wall_is_valid(int64_t wall) {
    return wall >= DAY_MICROSECONDS && wall < (LAST_ORDINAL + 1) * DAY_MICROSECONDS;
}

/* Whether a time and another value have an order, which is then that of their integers. */
static inline bool times_are_comparable(struct value a, struct value b) {
    return a.kind == b.kind && !((a.flags ^ b.flags) & DATETIME_AWARE);
}

/* (-1) ** negative * coefficient * 10 ** exponent */
struct decimal {
    coefficient_t coefficient;
    int exponent;
    bool negative;
};

static inline bool decimal_fits(struct decimal decimal) {
    return decimal.coefficient < DECIMAL_LIMIT && decimal.exponent >= -DECIMAL_MOST_EXPONENT &&
           decimal.exponent <= DECIMAL_MOST_EXPONENT;
}

static inline struct value value_decimal(struct decimal decimal) {
    return (struct value){.kind = VALUE_DECIMAL,
                          .flags = (uint16_t)(2 * decimal.exponent + decimal.negative),
                          .size = (uint32_t)(decimal.coefficient >> 64),
                          .integer = (int64_t)(uint64_t)decimal.coefficient};
}

/* Of a Decimal, an int or a bool. */
static inline struct decimal decimal_of(struct value value) {
    uint64_t low = (uint64_t)value.integer;

    if (value.kind != VALUE_DECIMAL)
        return (struct decimal){value.integer < 0 ? -low : low, 0, value.integer < 0};
    return (struct decimal){(coefficient_t)value.size << 64 | low, (int16_t)value.flags >> 1,
                            value.flags & 1};
}

/* For a value of these kinds that was read from outside. */
static inline bool scalar_is_valid(struct value value) {
    int32_t offset = datetime_offset(value);

    if (value.kind == VALUE_DECIMAL)
        return decimal_fits(decimal_of(value));
    if (value.kind != VALUE_DATETIME)
        return !value.flags && !value.size &&
               (value.kind != VALUE_DATE || (value.integer >= 1 && value.integer <= LAST_ORDINAL));
    return !(value.flags & ~(DATETIME_AWARE | DATETIME_FOLD)) &&
           (value.flags & DATETIME_AWARE ? offset > -DAY_SECONDS && offset < DAY_SECONDS
                                         : !offset) &&
           value.integer >= 0 && value.integer < INT64_MAX / 2 &&
           wall_is_valid(datetime_wall(value));
}
