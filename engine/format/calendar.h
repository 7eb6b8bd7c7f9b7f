/* The proleptic Gregorian calendar, over the ordinals and microseconds of record/scalar.h. */
#pragma once

#include "record/scalar.h"

enum {
    LAST_YEAR = 9999,
    EPOCH_ORDINAL = 719163, /* 1970-01-01 */
    MONTHS = 12,
    WEEK_DAYS = 7,
    THURSDAY = 3
};

/* The order of datetime()'s arguments. */
enum time_field {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_MICROSECOND,
    FIELD_COUNT
};

union civil_time {
    struct {
        int year, month, day, hour, minute, second, microsecond;
    };
    int fields[FIELD_COUNT];
};

/* A timedelta's attributes: only the days may be negative. */
struct duration {
    int days, seconds, microseconds;
};

struct iso_week {
    int year, week;
};

/* In the C locale, from January and from Monday. The first three letters abbreviate each. */
extern const char MONTH_NAMES[MONTHS][16], DAY_NAMES[WEEK_DAYS][16];

/* Whether the process still has those names. */
bool calendar_has_c_locale(void);

/* Years are counted from March here, so that a leap day comes last. */
static inline int calendar_ordinal(int year, int month, int day) {
    unsigned years = (unsigned)(year - (month <= 2));
    unsigned months = (unsigned)(month <= 2 ? month + 9 : month - 3);

    return (int)(365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5) +
           day - 306;
}

/* The inverse, at midnight. 146097 days are 400 years, and 1461 are four. */
static inline union civil_time calendar_date(int ordinal) {
    uint32_t quarters = 4 * ((uint32_t)ordinal + 305) + 3;
    uint32_t in_century = quarters % 146097 | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t months = (5 * in_year + 2) / 153;

    return (union civil_time){
        .year = (int)(quarters / 146097 * 100 + in_century / 1461 + (months >= 10)),
        .month = (int)(months >= 10 ? months - 9 : months + 3),
        .day = (int)(in_year - (153 * months + 2) / 5 + 1)};
}

static inline union civil_time calendar_split(int64_t wall) {
    union civil_time time = calendar_date((int)((uint64_t)wall / DAY_MICROSECONDS));
    uint32_t in_day = (uint32_t)((uint64_t)wall % DAY_MICROSECONDS / MICROSECONDS);

    time.hour = (int)(in_day / 3600);
    time.minute = (int)(in_day / 60 % 60);
    time.second = (int)(in_day % 60);
    time.microsecond = (int)((uint64_t)wall % MICROSECONDS);
    return time;
}

static inline bool calendar_has_day(int year, int month, int day) {
    static const char LONGEST[MONTHS] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    if (year < 1 || year > LAST_YEAR || month < 1 || month > MONTHS || day < 1 ||
        day > LONGEST[month - 1])
        return false;
    return LIKELY(day != 29 || month != 2) || (year % 4 == 0 && (year % 100 || year % 400 == 0));
}

/* False where datetime() would raise ValueError. */
static inline bool calendar_join(const union civil_time *time, int64_t *wall) {
    if (!calendar_has_day(time->year, time->month, time->day) || (unsigned)time->hour >= 24 ||
        (unsigned)time->minute >= 60 || (unsigned)time->second >= 60 ||
        (unsigned)time->microsecond >= MICROSECONDS)
        return false;

    int in_day = time->hour * 3600 + time->minute * 60 + time->second;
    *wall = calendar_ordinal(time->year, time->month, time->day) * DAY_MICROSECONDS +
            in_day * MICROSECONDS + time->microsecond;
    return true;
}

static inline int calendar_day_of(int64_t wall) {
    return (int)((uint64_t)wall / DAY_MICROSECONDS);
}

/* Monday is 0. */
static inline int calendar_weekday(int ordinal) {
    return (int)((unsigned)(ordinal + 6) % WEEK_DAYS);
}

/* January 1 is 1. */
static inline int calendar_day_of_year(int ordinal, int year) {
    return ordinal - calendar_ordinal(year, 1, 1) + 1;
}

static inline struct duration calendar_duration(int64_t microseconds) {
    int64_t rest = microseconds % DAY_MICROSECONDS;
    int days = (int)(microseconds / DAY_MICROSECONDS) - (rest < 0);

    rest += rest < 0 ? DAY_MICROSECONDS : 0;
    return (struct duration){days, (int)(rest / MICROSECONDS), (int)(rest % MICROSECONDS)};
}

/* A week belongs to the year of its Thursday. */
static inline struct iso_week calendar_iso_week(int ordinal) {
    int thursday = ordinal - calendar_weekday(ordinal) + THURSDAY;
    int year = calendar_date(thursday).year;

    return (struct iso_week){year, (calendar_day_of_year(thursday, year) - 1) / WEEK_DAYS + 1};
}

/*
 * Between UTC and the local time zone, both in seconds from day 0, with a repeated or a skipped
 * hour settled as in PEP 495. False near the ends of the calendar.
 */
bool calendar_to_local(int64_t utc, int64_t *local, bool *fold);
bool calendar_from_local(int64_t local, bool fold, int64_t *utc);
