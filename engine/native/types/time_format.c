#include "native/types/time_format.h"

#include "format/calendar.h"
#include "format/number.h"

enum {
    MOST_EXPANSION = 12, /* bytes written for a byte of a format: %c gives 24 */
    LONGEST_FORMAT = 1024,
    FIRST_PADDED_YEAR = 1000 /* versions and platforms differ over %Y before this */
};

/* The functions that put something return where it ends. */

static inline char *put_two(char *out, int number) {
    out[0] = (char)('0' + (unsigned)number / 10);
    out[1] = (char)('0' + (unsigned)number % 10);
    return out + 2;
}

static inline char *put_four(char *out, int number) {
    return put_two(put_two(out, number / 100), number % 100);
}

static char *put_six(char *out, int number) {
    return put_four(put_two(out, number / 10000), number % 10000);
}

static inline char *put_byte(char *out, char byte) {
    *out = byte;
    return out + 1;
}

static char *put_text(char *out, const char *text) {
    return mempcpy(out, text, strlen(text));
}

static char *put_int(char *out, int64_t number) {
    return out + number_format_int(number, out);
}

static char *put_offset(char *out, int offset, const char *colon) {
    int seconds = offset < 0 ? -offset : offset;

    out = put_two(put_byte(out, offset < 0 ? '-' : '+'), seconds / 3600);
    out = put_two(put_text(out, colon), seconds / 60 % 60);
    return seconds % 60 ? put_two(put_text(out, colon), seconds % 60) : out;
}

/* `last` is the last field to write; by FIELD_COUNT, microseconds are written unless they are 0. */
static char *put_iso(char *out, struct value moment, char separator, int last, bool milliseconds) {
    union civil_time time = calendar_split(datetime_wall(moment));

    out = put_two(put_byte(put_four(out, time.year), '-'), time.month);
    out = put_two(put_byte(out, '-'), time.day);
    if (moment.kind == VALUE_DATE)
        return out;

    out = put_two(put_byte(out, separator), time.hour);
    for (int field = FIELD_MINUTE; field <= MIN(last, FIELD_SECOND); field++)
        out = put_two(put_byte(out, ':'), time.fields[field]);
    if (last == FIELD_MICROSECOND || (last == FIELD_COUNT && time.microsecond))
        out = put_six(put_byte(out, '.'), time.microsecond) - (milliseconds ? 3 : 0);
    return moment.flags & DATETIME_AWARE ? put_offset(out, datetime_offset(moment), ":") : out;
}

size_t time_format_iso(struct value moment, char *out) {
    return (size_t)(put_iso(out, moment, 'T', FIELD_COUNT, false) - out);
}

static char *put_duration(char *out, struct duration duration) {
    if (duration.days)
        out = put_text(put_int(out, duration.days),
                       duration.days == 1 || duration.days == -1 ? " day, " : " days, ");
    out = put_byte(put_int(out, duration.seconds / 3600), ':');
    out = put_two(put_byte(put_two(out, duration.seconds / 60 % 60), ':'), duration.seconds % 60);
    return duration.microseconds ? put_six(put_byte(out, '.'), duration.microseconds) : out;
}

size_t time_format_str(struct value time, char *out) {
    char *end = time.kind == VALUE_TIMEDELTA ? put_duration(out, calendar_duration(time.integer))
                                             : put_iso(out, time, ' ', FIELD_COUNT, false);

    return (size_t)(end - out);
}

static char *put_duration_repr(char *out, int64_t microseconds) {
    static const char *const NAMES[] = {"days=", "seconds=", "microseconds="};
    struct duration duration = calendar_duration(microseconds);
    const int parts[] = {duration.days, duration.seconds, duration.microseconds};
    char *start = out = put_text(out, "datetime.timedelta(");

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            out = put_int(put_text(put_text(out, out == start ? "" : ", "), NAMES[i]), parts[i]);
    return put_text(out, out == start ? "0)" : ")");
}

static char *put_moment_repr(char *out, struct value moment) {
    union civil_time time = calendar_split(datetime_wall(moment));
    int last = time.microsecond ? FIELD_MICROSECOND : time.second ? FIELD_SECOND : FIELD_MINUTE;

    out = put_text(out, moment.kind == VALUE_DATE ? "datetime.date(" : "datetime.datetime(");
    for (int field = 0; field <= (moment.kind == VALUE_DATE ? FIELD_DAY : last); field++)
        out = put_int(put_text(out, field ? ", " : ""), time.fields[field]);
    if (moment.flags & DATETIME_FOLD)
        out = put_text(out, ", fold=1");
    if (datetime_offset(moment)) {
        out = put_text(out, ", tzinfo=datetime.timezone(");
        out = put_byte(put_duration_repr(out, datetime_offset(moment) * MICROSECONDS), ')');
    } else if (moment.flags & DATETIME_AWARE) {
        out = put_text(out, ", tzinfo=datetime.timezone.utc");
    }
    return put_byte(out, ')');
}

size_t time_format_repr(struct value time, char *out) {
    char *end = time.kind == VALUE_TIMEDELTA ? put_duration_repr(out, time.integer)
                                             : put_moment_repr(out, time);

    return (size_t)(end - out);
}

struct subject {
    struct value moment;
    union civil_time time;
    int ordinal;
};

/* The number that a directive of two digits stands for, or -1. */
static inline int two_digit_field(const struct subject *subject, char letter) {
    const union civil_time *time = &subject->time;

    switch (letter) {
    case 'm':
        return time->month;
    case 'd':
        return time->day;
    case 'H':
        return time->hour;
    case 'M':
        return time->minute;
    case 'S':
        return time->second;
    case 'I':
        return (time->hour + 11) % 12 + 1;
    case 'y':
        return time->year % 100;
    case 'V':
        return calendar_iso_week(subject->ordinal).week;
    case 'U':
    case 'W':
        return (calendar_day_of_year(subject->ordinal, time->year) + 6 -
                calendar_weekday(subject->ordinal + (letter == 'U'))) /
               WEEK_DAYS;
    default:
        return -1;
    }
}

/* These give NULL for what they are not sure of. */
static char *put_format(char *out, const struct subject *subject, struct slice format);

static char *put_local_words(char *out, const struct subject *subject, char letter) {
    const char *day = DAY_NAMES[calendar_weekday(subject->ordinal)];
    const char *month = MONTH_NAMES[subject->time.month - 1];

    switch (letter) {
    case 'a':
        return mempcpy(out, day, 3);
    case 'A':
        return put_text(out, day);
    case 'b':
    case 'h':
        return mempcpy(out, month, 3);
    case 'B':
        return put_text(out, month);
    case 'p':
        return put_text(out, subject->time.hour < 12 ? "AM" : "PM");
    case 'c':
        return put_format(out, subject, slice_of("%a %b %e %T %Y"));
    case 'x':
        return put_format(out, subject, slice_of("%D"));
    case 'X':
        return put_format(out, subject, slice_of("%T"));
    default:
        return NULL;
    }
}

static char *put_zone(char *out, struct value moment, char letter) {
    int offset = datetime_offset(moment);

    if (!(moment.flags & DATETIME_AWARE))
        return out;
    if (letter == 'z')
        return put_offset(out, offset, "");
    out = put_text(out, "UTC");
    return offset ? put_offset(out, offset, ":") : out;
}

static char *put_rare_directive(char *out, const struct subject *subject, char letter) {
    const union civil_time *time = &subject->time;
    int number;

    switch (letter) {
    case 'f':
        return put_six(out, time->microsecond);
    case 'e':
        return time->day < 10 ? put_int(put_byte(out, ' '), time->day) : put_two(out, time->day);
    case 'j':
        number = calendar_day_of_year(subject->ordinal, time->year);
        return put_two(put_int(out, number / 100), number % 100);
    case 'u':
        return put_int(out, calendar_weekday(subject->ordinal) + 1);
    case 'w':
        return put_int(out, calendar_weekday(subject->ordinal + 1));
    case 'G':
        number = calendar_iso_week(subject->ordinal).year;
        return number < FIRST_PADDED_YEAR ? NULL : put_int(out, number);
    case 'z':
    case 'Z':
        return put_zone(out, subject->moment, letter);
    case 'F':
        return put_format(out, subject, slice_of("%Y-%m-%d"));
    case 'D':
        return put_format(out, subject, slice_of("%m/%d/%y"));
    case 'T':
        return put_format(out, subject, slice_of("%H:%M:%S"));
    case 'R':
        return put_format(out, subject, slice_of("%H:%M"));
    case '%':
        return put_byte(out, '%');
    default:
        return calendar_has_c_locale() ? put_local_words(out, subject, letter) : NULL;
    }
}

static char *put_format(char *out, const struct subject *subject, struct slice format) {
    for (const char *at = format.data, *end = at + format.size; out && at < end; at++) {
        if (*at != '%') {
            out = *at ? put_byte(out, *at) : NULL;
            continue;
        }
        if (++at == end)
            return NULL;

        bool unpadded = *at == '-' && at + 1 < end;
        at += unpadded;

        int number = two_digit_field(subject, *at);
        if (UNLIKELY(unpadded))
            out = number < 0 ? NULL : put_int(out, number);
        else if (number >= 0)
            out = put_two(out, number);
        else if (*at == 'Y')
            out = subject->time.year < FIRST_PADDED_YEAR ? NULL : put_four(out, subject->time.year);
        else
            out = put_rare_directive(out, subject, *at);
    }
    return out;
}

/* Makes a str of the arena's latest allocation, and gives back what lies past `end`. */
static struct value finish(char *text, const char *end, uint16_t flags, struct arena *arena) {
    size_t size = end ? (size_t)(end - text) : 0;

    arena->next = text + ((size + 7) & ~(size_t)7);
    return end ? value_str(text, size, flags) : BAIL;
}

struct value time_format(struct value moment, struct value format, struct arena *arena) {
    int64_t wall = datetime_wall(moment);
    struct subject subject = {moment, calendar_split(wall), calendar_day_of(wall)};

    if (format.size > LONGEST_FORMAT)
        return BAIL;

    char *text = arena_allocate(arena, (size_t)format.size * MOST_EXPANSION + NUMBER_ROOM);
    return finish(text, put_format(text, &subject, value_slice(format)), format.flags, arena);
}

static struct value strftime_of(const struct call *call) {
    return time_format(call->arguments[0], call->arguments[1], call->arena);
}

/* A date or a datetime; or a datetime, a separator, the last field, and whether to cut that. */
static struct value isoformat(const struct call *call) {
    const struct value *given = call->arguments;
    char *text = arena_allocate(call->arena, TIME_ROOM);

    if (call->count == 1)
        return finish(text, text + time_format_iso(given[0], text), VALUE_ASCII, call->arena);
    if (given[0].kind != VALUE_DATETIME || given[1].size != 1)
        return BAIL;
    return finish(text,
                  put_iso(text, given[0], *given[1].text, (int)given[2].integer, given[3].integer),
                  VALUE_ASCII, call->arena);
}

const struct primitive time_format_primitives[] = {
    {"strftime", "ds", strftime_of, 0},
    {"isoformat", "d", isoformat, 0},
    {"isoformat_with", "dsii", isoformat, 0},
    {0},
};
