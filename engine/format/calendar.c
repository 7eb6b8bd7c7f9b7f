#include "format/calendar.h"

#include <langinfo.h>
#include <locale.h>
#include <time.h>

enum {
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
