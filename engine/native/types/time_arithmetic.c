#include "native/types/time_arithmetic.h"

#include "format/calendar.h"

static struct value shift(struct value time, int64_t microseconds) {
    int64_t sum;

    if (time.kind == VALUE_DATE) {
        sum = time.integer + calendar_duration(microseconds).days;
        return sum >= 1 && sum <= LAST_ORDINAL ? value_date(sum) : BAIL;
    }
    if (time.kind == VALUE_TIMEDELTA)
        return __builtin_add_overflow(time.integer, microseconds, &sum) ? BAIL
                                                                        : value_timedelta(sum);
    if (time.kind != VALUE_DATETIME ||
        __builtin_add_overflow(datetime_wall(time), microseconds, &sum) || !wall_is_valid(sum))
        return BAIL;
    return value_datetime(sum, datetime_offset(time), time.flags & DATETIME_AWARE);
}

struct value time_add(struct value a, struct value b) {
    if (b.kind == VALUE_TIMEDELTA)
        return shift(a, b.integer);
    return a.kind == VALUE_TIMEDELTA ? shift(b, a.integer) : BAIL;
}

struct value time_subtract(struct value a, struct value b) {
    if (b.kind != VALUE_TIMEDELTA) {
        if (!value_is_time(a) || !times_are_comparable(a, b))
            return BAIL;
        return value_timedelta((a.integer - b.integer) *
                               (a.kind == VALUE_DATE ? DAY_MICROSECONDS : 1));
    }
    if (b.integer < -INT64_MAX + DAY_MICROSECONDS)
        return BAIL;

    /* A date takes no notice of part of a day. */
    return shift(a, a.kind == VALUE_DATE ? -calendar_duration(b.integer).days * DAY_MICROSECONDS
                                         : -b.integer);
}

struct value time_multiply(struct value a, struct value b) {
    int64_t product;

    if (!(a.kind == VALUE_TIMEDELTA ? is_integer(b) : b.kind == VALUE_TIMEDELTA && is_integer(a)))
        return BAIL;
    return __builtin_mul_overflow(a.integer, b.integer, &product) ? BAIL : value_timedelta(product);
}

struct value time_ratio(int64_t a, int64_t b) {
    const int64_t exact = INT64_C(1) << 53;

    if (a < -exact || a > exact || b < -exact || b > exact)
        return BAIL;
    return value_float((double)a / (double)b);
}

/* BAIL or a failure, unless a timedelta is divided by another or by an int, and that is not 0. */
static struct value check_division(struct value a, struct value b) {
    if (a.kind != VALUE_TIMEDELTA || a.integer == INT64_MIN ||
        (b.kind != VALUE_TIMEDELTA && !is_integer(b)))
        return BAIL;
    return b.integer ? a : RAISE(ZERO_DIVISION_ERROR);
}

struct value time_divide(struct value a, struct value b) {
    a = check_division(a, b);
    if (is_bail(a))
        return a;
    if (b.kind == VALUE_TIMEDELTA)
        return time_ratio(a.integer, b.integer);

    int64_t quotient = a.integer / b.integer;
    __int128 twice_rest = 2 * (__int128)(a.integer % b.integer), divisor = b.integer;
    __int128 excess = MAX(twice_rest, -twice_rest) - MAX(divisor, -divisor);
    if (excess > 0 || (excess == 0 && quotient % 2))
        quotient += (a.integer < 0) == (b.integer < 0) ? 1 : -1;
    return value_timedelta(quotient);
}

struct value time_divide_down(struct value a, struct value b, bool wants_rest) {
    a = wants_rest && b.kind != VALUE_TIMEDELTA ? BAIL : check_division(a, b);
    if (is_bail(a))
        return a;

    int64_t rest = a.integer % b.integer;
    bool overshot = rest && (rest < 0) != (b.integer < 0);
    if (wants_rest)
        return value_timedelta(rest + (overshot ? b.integer : 0));
    return (b.kind == VALUE_TIMEDELTA ? value_int
                                      : value_timedelta)(a.integer / b.integer - overshot);
}
