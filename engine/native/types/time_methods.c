/* A zone is given as its offset in seconds, or as None. */
#include "native/vm/primitive.h"

#include <math.h>
#include <time.h>

#include "base/map.h"
#include "format/calendar.h"
#include "native/types/time_arithmetic.h"
#include "record/cpython.h"
#include "record/shape.h"

#define EPOCH_SECONDS (EPOCH_ORDINAL * DAY_SECONDS)
#define TM_FIELDS "\0tm_year\0tm_mon\0tm_mday\0tm_hour\0tm_min\0tm_sec\0tm_wday\0tm_yday\0tm_isdst"

static struct known_shape iso_date_shape = KNOWN_SHAPE("t!isocalendar\0year\0week\0weekday");
static struct known_shape struct_time_shape = KNOWN_SHAPE("t!struct_time" TM_FIELDS);
static struct known_shape gmtime_shape = KNOWN_SHAPE("t!gmtime" TM_FIELDS); /* has a zone too */

static struct value make_structure(struct known_shape *structure, const int *fields,
                                   struct arena *arena) {
    const struct shape *shape = shape_known(structure);
    if (!shape)
        return BAIL;

    struct value instance = value_instance(shape, arena);
    for (size_t i = 0; i < instance.size; i++)
        value_store(&instance.items[i], value_int(fields[i]));
    return instance;
}

static struct value in_zone(int64_t wall, struct value zone, unsigned flags) {
    return zone.kind == VALUE_NONE
               ? value_datetime(wall, 0, flags)
               : value_datetime(wall, (int32_t)zone.integer, flags | DATETIME_AWARE);
}

/* Sets the fields that have a bit in `chosen` to the values, in order. */
static struct value with_fields(struct value moment, unsigned chosen, const struct value *values,
                                size_t count) {
    union civil_time time = calendar_split(datetime_wall(moment));
    int64_t wall;

    if (chosen >> (moment.kind == VALUE_DATE ? FIELD_HOUR : FIELD_COUNT) ||
        (size_t)__builtin_popcount(chosen) != count)
        return BAIL;
    for (; chosen; chosen &= chosen - 1, values++) {
        if (values->integer != (int)values->integer)
            return BAIL;
        time.fields[__builtin_ctz(chosen)] = (int)values->integer;
    }
    if (!calendar_join(&time, &wall))
        return RAISE(VALUE_ERROR);
    return moment.kind == VALUE_DATE ? value_date(calendar_day_of(wall))
                                     : value_datetime(wall, datetime_offset(moment), moment.flags);
}

/* The variant is the kind to make, of its first fields. */
static struct value construct(const struct call *call) {
    struct value first =
        call->variant == VALUE_DATE ? value_date(1) : value_datetime(DAY_MICROSECONDS, 0, 0);

    if (call->count > FIELD_COUNT)
        return BAIL;
    return with_fields(first, (1U << call->count) - 1, call->arguments, call->count);
}

static struct value replace(const struct call *call) {
    return with_fields(call->arguments[0], (unsigned)call->arguments[1].integer,
                       call->arguments + 2, call->count - 2);
}

static struct value replace_zone(const struct call *call) {
    struct value moment = call->arguments[0];

    if (moment.kind != VALUE_DATETIME)
        return BAIL;
    return in_zone(datetime_wall(moment), call->arguments[1], moment.flags & DATETIME_FOLD);
}

/* A day, the microseconds into it, and a zone. */
static struct value combine(const struct call *call) {
    int64_t midnight = calendar_day_of(datetime_wall(call->arguments[0])) * DAY_MICROSECONDS;

    return in_zone(midnight + call->arguments[1].integer, call->arguments[2], 0);
}

/* Microseconds first and weeks last, which is the order in which fractions are added up. */
static struct value make_timedelta(const struct call *call) {
    static const int64_t UNITS[] = {1,
                                    1000,
                                    MICROSECONDS,
                                    60 * MICROSECONDS,
                                    3600 * MICROSECONDS,
                                    DAY_MICROSECONDS,
                                    WEEK_DAYS * DAY_MICROSECONDS};
    __int128 total = 0;
    double left_over = 0, whole;

    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        struct value amount = call->arguments[i];

        if (amount.kind == VALUE_FLOAT) {
            if (!(fabs(amount.real) < 0x1p62))
                return BAIL;

            double fraction = modf(amount.real, &whole);
            amount.integer = (int64_t)whole;
            left_over += modf(fraction * (double)UNITS[i], &whole);
            total += (int64_t)whole;
        }
        total += (__int128)amount.integer * UNITS[i];
    }
    if (left_over != 0) {
        int odd = (int)(total & 1);
        bool halfway = fabs(round(left_over) - left_over) == 0.5;

        total += (int64_t)(halfway ? rint(left_over + odd) - odd : round(left_over));
    }
    return total == (int64_t)total ? value_timedelta((int64_t)total) : BAIL;
}

/* Microseconds from day 0. A fraction is rounded to the nearest one, or else down to a second. */
static bool read_timestamp(struct value stamp, bool nearest, int64_t *utc) {
    double whole = real_of(stamp), fraction = 0;

    if (!(fabs(whole) < (double)(LAST_ORDINAL * DAY_SECONDS)))
        return false;
    if (stamp.kind == VALUE_FLOAT && nearest)
        fraction = rint(modf(stamp.real, &whole) * MICROSECONDS);
    else if (stamp.kind == VALUE_FLOAT)
        whole = floor(whole);
    *utc = ((int64_t)whole + EPOCH_SECONDS) * MICROSECONDS + (int64_t)fraction;
    return wall_is_valid(*utc);
}

static struct value seen_from(int64_t utc, struct value zone) {
    int64_t wall = utc + zone.integer * MICROSECONDS;

    return wall_is_valid(utc) && wall_is_valid(wall) ? in_zone(wall, zone, 0) : BAIL;
}

/* The variant is the kind to make. Without a zone it is local time. */
static struct value from_timestamp(const struct call *call) {
    int64_t utc, local;
    bool fold;

    if (!read_timestamp(call->arguments[0], call->variant == VALUE_DATETIME, &utc))
        return BAIL;
    if (call->arguments[1].kind != VALUE_NONE)
        return seen_from(utc, call->arguments[1]);
    if (!calendar_to_local(utc / MICROSECONDS, &local, &fold))
        return BAIL;
    if (call->variant == VALUE_DATE)
        return value_date(local / DAY_SECONDS);
    return value_datetime(local * MICROSECONDS + utc % MICROSECONDS, 0, fold ? DATETIME_FOLD : 0);
}

static struct value timestamp(const struct call *call) {
    struct value moment = call->arguments[0];
    int64_t utc;

    if (moment.flags & DATETIME_AWARE)
        return time_ratio(moment.integer - EPOCH_SECONDS * MICROSECONDS, MICROSECONDS);
    if (moment.kind != VALUE_DATETIME ||
        !calendar_from_local(moment.integer / MICROSECONDS, moment.flags & DATETIME_FOLD, &utc))
        return BAIL;
    return value_float((double)(utc - EPOCH_SECONDS) +
                       (double)(moment.integer % MICROSECONDS) / MICROSECONDS);
}

/* Whether a fold survives depends on the zones' identity, and a skipped hour on the version. */
static struct value as_timezone(const struct call *call) {
    struct value moment = call->arguments[0];
    int64_t local = moment.integer / MICROSECONDS, utc, other;

    if (moment.kind != VALUE_DATETIME || (moment.flags & DATETIME_FOLD))
        return BAIL;
    if (moment.flags & DATETIME_AWARE)
        return seen_from(moment.integer, call->arguments[1]);
    if (!calendar_from_local(local, false, &utc) || !calendar_from_local(local, true, &other) ||
        utc != other)
        return BAIL;
    return seen_from(moment.integer + (utc - local) * MICROSECONDS, call->arguments[1]);
}

static struct value field(const struct call *call) {
    struct value moment = call->arguments[0];

    if (moment.kind == VALUE_DATE && call->variant >= FIELD_HOUR)
        return BAIL;
    if (call->variant == FIELD_COUNT)
        return value_int(!!(moment.flags & DATETIME_FOLD));
    return value_int(calendar_split(datetime_wall(moment)).fields[call->variant]);
}

/* The second argument is its name. */
static struct value struct_field(const struct call *call) {
    struct value owner = call->arguments[0];

    if (owner.kind != VALUE_INSTANCE || !shape_is_struct(shape_of(owner)))
        return BAIL;

    int place = shape_find(shape_of(owner), call->arguments[1]);
    return place < 0 ? BAIL : value_load(&owner.items[place]);
}

static struct value year(const struct call *call) {
    struct value owner = call->arguments[0];

    if (owner.kind == VALUE_DATE || owner.kind == VALUE_DATETIME)
        return field(call);
    return shape_is(owner, &iso_date_shape) ? value_load(owner.items) : BAIL;
}

static struct value duration_part(const struct call *call) {
    if (call->arguments[0].kind != VALUE_TIMEDELTA)
        return BAIL;
    if (call->variant == 't')
        return time_ratio(call->arguments[0].integer, MICROSECONDS);

    struct duration duration = calendar_duration(call->arguments[0].integer);
    return value_int(call->variant == 'd'   ? duration.days
                     : call->variant == 's' ? duration.seconds
                                            : duration.microseconds);
}

static int day_of(const struct call *call) {
    return calendar_day_of(datetime_wall(call->arguments[0]));
}

static struct value to_date(const struct call *call) {
    return call->arguments[0].kind == VALUE_DATETIME ? value_date(day_of(call)) : BAIL;
}

static struct value to_ordinal(const struct call *call) {
    return value_int(day_of(call));
}

static struct value from_ordinal(const struct call *call) {
    int64_t ordinal = call->arguments[0].integer;

    return ordinal >= 1 && ordinal <= LAST_ORDINAL ? value_date(ordinal) : BAIL;
}

/* The variant is Monday's number. */
static struct value weekday(const struct call *call) {
    return value_int(calendar_weekday(day_of(call)) + call->variant);
}

static struct value iso_calendar(const struct call *call) {
    struct iso_week iso = calendar_iso_week(day_of(call));
    const int fields[] = {iso.year, iso.week, calendar_weekday(day_of(call)) + 1};

    return make_structure(&iso_date_shape, fields, call->arena);
}

static struct value utc_offset(const struct call *call) {
    struct value moment = call->arguments[0];

    if (moment.kind != VALUE_DATETIME)
        return BAIL;
    return moment.flags & DATETIME_AWARE ? value_timedelta(datetime_offset(moment) * MICROSECONDS)
                                         : NONE;
}

/* Python makes the object of each offset once, and it is kept for good. */
static struct value zone_object(const struct call *call) {
    static struct map zones;
    static struct arena kept;
    struct value offset = utc_offset(call);
    struct error error;

    if (offset.kind != VALUE_TIMEDELTA)
        return offset;

    struct digest key = map_key_number((uint64_t)offset.integer);
    struct value zone = {.kind = VALUE_OBJECT, .object = map_get(&zones, key)};
    if (!zone.object) {
        if (!cpython_call_named("_datetime", "timezone", &offset, 1, &kept, &zone, &error))
            return BAIL;
        map_put(&zones, key, zone.object);
    }
    return zone;
}

static struct value make_struct_time(struct known_shape *structure, int64_t wall, int summer,
                                     struct arena *arena) {
    if (!wall_is_valid(wall))
        return BAIL;

    union civil_time time = calendar_split(wall);
    int day = calendar_day_of(wall);
    const int fields[] = {time.year,
                          time.month,
                          time.day,
                          time.hour,
                          time.minute,
                          time.second,
                          calendar_weekday(day),
                          calendar_day_of_year(day, time.year),
                          summer};
    return make_structure(structure, fields, arena);
}

static struct value time_tuple(const struct call *call) {
    return make_struct_time(&struct_time_shape, datetime_wall(call->arguments[0]), -1, call->arena);
}

static struct value utc_time_tuple(const struct call *call) {
    struct value moment = call->arguments[0];

    return moment.kind == VALUE_DATETIME
               ? make_struct_time(&struct_time_shape, moment.integer, 0, call->arena)
               : BAIL;
}

/* Even gmtime() counts leap seconds in a zone that has them, which calendar_to_local() notices. */
static struct value gmtime_of(const struct call *call) {
    int64_t utc, local;
    bool fold;

    if (!read_timestamp(call->arguments[0], false, &utc) ||
        !calendar_to_local(utc / MICROSECONDS, &local, &fold))
        return BAIL;
    return make_struct_time(&gmtime_shape, utc, 0, call->arena);
}

/* A struct_time that was made above, as a datetime in UTC. */
static struct value from_struct_time(const struct call *call) {
    struct value given = call->arguments[0];

    if (!shape_is(given, &struct_time_shape) && !shape_is(given, &gmtime_shape))
        return BAIL;
    return with_fields(value_datetime(DAY_MICROSECONDS, 0, DATETIME_AWARE),
                       (1U << FIELD_MICROSECOND) - 1, given.items, FIELD_MICROSECOND);
}

/*
 * time.mktime(). What the C library makes of an hour that comes twice rests on its previous call,
 * so it must be given each one, as it is by CPython. Only in UTC is there no such hour.
 */
static struct value make_time(const struct call *call) {
    struct value moment = from_struct_time(call), given = call->arguments[0];

    if (!shape_is(given, &struct_time_shape) || is_bail(moment))
        return BAIL;

    const struct value *fields = given.items;
    int64_t local = moment.integer / MICROSECONDS, utc;
    int summer = (int)fields[given.size - 1].integer;
    if (summer < 0 && calendar_from_local(local, false, &utc) && utc == local && !daylight &&
        strcmp(tzname[0], "UTC") == 0)
        return value_float((double)(utc - EPOCH_SECONDS));

    struct tm time = {.tm_year = (int)fields[FIELD_YEAR].integer - 1900,
                      .tm_mon = (int)fields[FIELD_MONTH].integer - 1,
                      .tm_mday = (int)fields[FIELD_DAY].integer,
                      .tm_hour = (int)fields[FIELD_HOUR].integer,
                      .tm_min = (int)fields[FIELD_MINUTE].integer,
                      .tm_sec = (int)fields[FIELD_SECOND].integer,
                      .tm_isdst = summer};
    time_t seconds = mktime(&time);
    return seconds == -1 ? BAIL : value_float((double)seconds);
}

const struct primitive time_primitives[] = {
    {"make_date", "iii", construct, VALUE_DATE},
    {"make_datetime", "iiii*", construct, VALUE_DATETIME},
    {"make_timedelta", "nnnnnnn", make_timedelta, 0},
    {"time_replace", "dii*", replace, 0},
    {"time_replace_zone", "dI", replace_zone, 0},
    {"time_combine", "diI", combine, 0},
    {"datetime_from_timestamp", "nI", from_timestamp, VALUE_DATETIME},
    {"date_from_timestamp", "nI", from_timestamp, VALUE_DATE},
    {"date_from_ordinal", "i", from_ordinal, 0},
    {"time_timestamp", "d", timestamp, 0},
    {"time_astimezone", "di", as_timezone, 0},
    {"time_year", ".", year, FIELD_YEAR},
    {"time_month", "d", field, FIELD_MONTH},
    {"time_day", "d", field, FIELD_DAY},
    {"time_hour", "d", field, FIELD_HOUR},
    {"time_minute", "d", field, FIELD_MINUTE},
    {"time_second", "d", field, FIELD_SECOND},
    {"time_microsecond", "d", field, FIELD_MICROSECOND},
    {"time_fold", "d", field, FIELD_COUNT},
    {"time_tzinfo", "d", zone_object, 0},
    {"time_days", "q", duration_part, 'd'},
    {"time_seconds", "q", duration_part, 's'},
    {"time_microseconds", "q", duration_part, 'u'},
    {"time_total_seconds", "q", duration_part, 't'},
    {"time_date", "d", to_date, 0},
    {"time_toordinal", "d", to_ordinal, 0},
    {"time_weekday", "d", weekday, 0},
    {"time_isoweekday", "d", weekday, 1},
    {"time_isocalendar", "d", iso_calendar, 0},
    {"time_utcoffset", "d", utc_offset, 0},
    {"time_timetuple", "d", time_tuple, 0},
    {"time_utctimetuple", "d", utc_time_tuple, 0},
    {"struct_field", ".s", struct_field, 0},
    {"gmtime", "n", gmtime_of, 0},
    {"datetime_from_struct", ".", from_struct_time, 0},
    {"mktime", "!.", make_time, 0},
    {0},
};
