#include "native/calendar.h"

#include <langinfo.h>
#include <locale.h>
#include <time.h>

enum {
    THURSDAY = 3,
    MARGIN_DAYS = 7
};

const char MONTH_NAMES[MONTHS][16] = {"January",   "February", "March",    "April",
                                      "May",       "June",     "July",     "August",
                                      "September", "October",  "November", "December"};
const char DAY_NAMES[WEEK_DAYS][16] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday"};

bool calendar_has_c_locale(void) {
    const char *name = nl_langinfo(NL_LOCALE_NAME(LC_TIME));

    return name[0] == 'C' && (name[1] == '\0' || name[1] == '.');
}

static int days_in_month(int year, int month) {
    static const char DAYS[MONTHS] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    return DAYS[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

static int64_t seconds_of(const union civil_time *time) {
    int in_day = time->hour * 3600 + time->minute * 60 + time->second;

    return calendar_ordinal(time->year, time->month, time->day) * DAY_SECONDS + in_day;
}

bool calendar_join(const union civil_time *time, int64_t *wall) {
    if (time->year < 1 || time->year > LAST_YEAR || time->month < 1 || time->month > MONTHS ||
        time->day < 1 || time->day > days_in_month(time->year, time->month) ||
        (unsigned)time->hour >= 24 || (unsigned)time->minute >= 60 ||
        (unsigned)time->second >= 60 || (unsigned)time->microsecond >= MICROSECONDS)
        return false;
    *wall = seconds_of(time) * MICROSECONDS + time->microsecond;
    return true;
}

/* A week belongs to the year of its Thursday. */
struct iso_week calendar_iso_week(int ordinal) {
    int thursday = ordinal - calendar_weekday(ordinal) + THURSDAY;
    int year = calendar_split(thursday * DAY_MICROSECONDS).year;

    return (struct iso_week){year, (calendar_day_of_year(thursday, year) - 1) / WEEK_DAYS + 1};
}

static bool is_far_from_the_ends(int64_t seconds) {
    return seconds > MARGIN_DAYS * DAY_SECONDS &&
           seconds < (LAST_ORDINAL - MARGIN_DAYS) * DAY_SECONDS;
}

/* Clears *sure in a zone that counts leap seconds. */
static int64_t local_offset(int64_t utc, bool *sure) {
    time_t since_epoch = utc - EPOCH_ORDINAL * DAY_SECONDS;
    struct tm local;

    if (!localtime_r(&since_epoch, &local) || (utc + local.tm_gmtoff) % 60 != local.tm_sec) {
        *sure = false;
        return 0;
    }
    return local.tm_gmtoff;
}

bool calendar_to_local(int64_t utc, int64_t *local, bool *fold) {
    bool sure = true;

    if (!is_far_from_the_ends(utc))
        return false;

    int64_t offset = local_offset(utc, &sure), earlier = local_offset(utc - DAY_SECONDS, &sure);
    *local = utc + offset;
    *fold = earlier > offset && local_offset(*local - earlier, &sure) == earlier;
    return sure;
}

bool calendar_from_local(int64_t local, bool fold, int64_t *utc) {
    bool sure = true;

    if (!is_far_from_the_ends(local))
        return false;

    int64_t guess = local_offset(local, &sure), other = local_offset(local - guess, &sure);
    bool guess_holds = other == guess;
    if (guess_holds)
        other = local_offset(local - guess + (fold ? DAY_SECONDS : -DAY_SECONDS), &sure);

    if (other == guess || local_offset(local - other, &sure) == other)
        *utc = local - other;
    else if (guess_holds)
        *utc = local - guess;
    else
        *utc = local - (fold ? MAX(guess, other) : MIN(guess, other));
    return sure;
}
