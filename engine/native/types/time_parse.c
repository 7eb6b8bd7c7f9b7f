/* Text as dates and datetimes: strptime() and fromisoformat(). */
#include "native/vm/primitive.h"

#include <strings.h>

#include "base/swar.h"
#include "format/calendar.h"

enum {
    FRACTION_DIGITS = 6,
    ISO_DATE_SIZE = 10,
    SHORTEST_ISO_DATE = 7, /* 2024W01 */
    DEFAULT_YEAR = 1900,
    LAST_SHORT_YEAR = 68, /* of this century */
    STENCIL_BYTES = 32,
    ABSENT = 0xff,
    CASE_BIT = 'a' - 'A'
};

enum verdict {
    MATCHED,
    MISMATCHED,
    UNSURE
};

/*
 * The start of a format as it looks with all its zeros, which is checked a word at a time. A byte
 * fits if it differs from the expected one by so little that the bias leaves it below 0x80.
 */
struct stencil {
    uint8_t size, steps;               /* how much it covers of the text, and of the steps */
    uint8_t places[FIELD_MICROSECOND]; /* of each field, or ABSENT */
    uint8_t month_name;
    char expected[STENCIL_BYTES], bias[STENCIL_BYTES];
};

struct scan {
    const char *at, *end;
    union civil_time time;
    int offset;
    unsigned flags;
    bool twelve_hours, afternoon;
};

/* The digit that lies so far ahead; above 9 if there is none. */
HOT unsigned digit_at(const struct scan *scan, size_t ahead) {
    return (size_t)(scan->end - scan->at) > ahead ? (unsigned char)scan->at[ahead] - (unsigned)'0'
                                                  : UINT8_MAX;
}

HOT bool take_byte(struct scan *scan, char byte) {
    bool found = scan->at < scan->end && *scan->at == byte;

    scan->at += found;
    return found;
}

HOT bool take_two(struct scan *scan, int *number) {
    unsigned tens = digit_at(scan, 0), ones = digit_at(scan, 1);

    if (tens > 9 || ones > 9)
        return false;
    *number = (int)(10 * tens + ones);
    scan->at += 2;
    return true;
}

HOT bool take_year(struct scan *scan) {
    int century, year;

    if (!take_two(scan, &century) || !take_two(scan, &year))
        return false;
    scan->time.year = 100 * century + year;
    return true;
}

HOT bool take_fraction(struct scan *scan) {
    static const int SCALES[] = {0, 100000, 10000, 1000, 100, 10, 1};
    size_t count = 0;
    unsigned number = 0;

    for (unsigned digit; count < FRACTION_DIGITS && (digit = digit_at(scan, count)) <= 9; count++)
        number = 10 * number + digit;
    scan->time.microsecond = (int)number * SCALES[count];
    scan->at += count;
    return count;
}

/* Z, +HHMM or +HH:MM. Seconds are left to Python. */
HOT enum verdict take_offset(struct scan *scan) {
    int hours, minutes;

    scan->flags = DATETIME_AWARE;
    if (take_byte(scan, 'Z'))
        return MATCHED;

    bool negative = take_byte(scan, '-');
    if ((!negative && !take_byte(scan, '+')) || !take_two(scan, &hours))
        return MISMATCHED;
    take_byte(scan, ':');
    if (!take_two(scan, &minutes) || minutes >= 60)
        return MISMATCHED;
    scan->offset = (hours * 3600 + minutes * 60) * (negative ? -1 : 1);
    return hours >= 24 || digit_at(scan, 0) <= 9 || (scan->at < scan->end && *scan->at == ':')
               ? UNSURE
               : MATCHED;
}

HOT struct value finish(const struct scan *scan) {
    int64_t wall;

    return calendar_join(&scan->time, &wall) ? value_datetime(wall, scan->offset, scan->flags)
                                             : RAISE(VALUE_ERROR);
}

HOT enum verdict verdict_of(bool matched) {
    return matched ? MATCHED : MISMATCHED;
}

/* Two digits if they make a number in the range, or else one. */
HOT enum verdict take_number(struct scan *scan, unsigned least, unsigned most, int *number) {
    unsigned first = digit_at(scan, 0), second = digit_at(scan, 1), both = 10 * first + second;

    if (LIKELY(first <= 9 && second <= 9 && both >= least && both <= most)) {
        *number = (int)both;
        scan->at += 2;
        return MATCHED;
    }
    if (first > 9 || first < least) /* which fields may start with a space depends on the version */
        return scan->at < scan->end && *scan->at == ' ' ? UNSURE : MISMATCHED;
    *number = (int)first;
    scan->at++;
    return MATCHED;
}

HOT uint32_t three_letters(const char *text) {
    uint32_t word;

    memcpy(&word, text, sizeof word);
    return (word | CASE_BIT * 0x010101) & 0xffffff;
}

/* Gives its number, from 1. */
HOT enum verdict take_name(struct scan *scan, const char (*names)[16], int count, bool whole,
                           int *number) {
    size_t left = (size_t)(scan->end - scan->at);
    uint32_t letters = three_letters(scan->at);

    if (!calendar_has_c_locale())
        return UNSURE;
    for (int i = 0; i < count; i++) {
        if (letters != three_letters(names[i]))
            continue;

        size_t size = whole ? strlen(names[i]) : 3;
        if (left < size || (whole && strncasecmp(scan->at, names[i], size) != 0))
            break;
        *number = i + 1;
        scan->at += size;
        return MATCHED;
    }
    return MISMATCHED;
}

/* `letter` is in lower case. */
HOT bool take_letter(struct scan *scan, char letter) {
    return take_byte(scan, letter) ||
           (letter >= 'a' && letter <= 'z' && take_byte(scan, (char)(letter - CASE_BIT)));
}

HOT enum verdict take_half_day(struct scan *scan) {
    if (!calendar_has_c_locale())
        return UNSURE;
    scan->afternoon = take_letter(scan, 'p');
    return verdict_of((scan->afternoon || take_letter(scan, 'a')) && take_letter(scan, 'm'));
}

/* The local zone's names would match too. */
HOT enum verdict take_zone_name(struct scan *scan) {
    uint32_t letters = three_letters(scan->at);

    if (scan->end - scan->at < 3 ||
        (letters != three_letters("UTC") && letters != three_letters("GMT")))
        return UNSURE;
    scan->at += 3;
    return scan->at == scan->end || *scan->at == ' ' ? MATCHED : UNSURE;
}

HOT bool take_spaces(struct scan *scan) {
    const char *start = scan->at;

    while (scan->at < scan->end &&
           ((*scan->at >= '\t' && *scan->at <= '\r') || (*scan->at >= '\x1c' && *scan->at <= ' ')))
        scan->at++;
    return scan->at > start;
}

/* A step is a directive's letter, or '=' before text; see compiler/stdlib/time_formats.py. */
HOT enum verdict take_step(struct scan *scan, const char **step) {
    union civil_time *time = &scan->time;
    int ignored;

    switch (*(*step)++) {
    case '=':
        return verdict_of(take_letter(scan, *(*step)++));
    case ' ':
        return verdict_of(take_spaces(scan));
    case 'Y':
        return verdict_of(take_year(scan));
    case 'y':
        if (!take_two(scan, &time->year))
            return MISMATCHED;
        time->year += time->year <= LAST_SHORT_YEAR ? 2000 : 1900;
        return MATCHED;
    case 'm':
        return take_number(scan, 1, MONTHS, &time->month);
    case 'd':
        return take_number(scan, 1, 31, &time->day);
    case 'H':
        return take_number(scan, 0, 23, &time->hour);
    case 'I':
        scan->twelve_hours = true;
        return take_number(scan, 1, 12, &time->hour);
    case 'M':
        return take_number(scan, 0, 59, &time->minute);
    case 'S':
        return take_number(scan, 0, 61, &time->second);
    case 'f':
        return verdict_of(take_fraction(scan));
    case 'z':
        return take_offset(scan);
    case 'b':
    case 'B':
        return take_name(scan, MONTH_NAMES, MONTHS, (*step)[-1] == 'B', &time->month);
    case 'a':
    case 'A':
        return take_name(scan, DAY_NAMES, WEEK_DAYS, (*step)[-1] == 'A', &ignored);
    case 'p':
        return take_half_day(scan);
    case 'Z':
        return take_zone_name(scan);
    default:
        return UNSURE;
    }
}

static bool is_ascii(struct value text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.text[i] & 0x80)
            return false;
    return true;
}

HOT int two_digits(const char *text) {
    return 10 * text[0] + text[1] - 11 * '0';
}

HOT void read_field(const char *text, uint8_t place, int *field) {
    if (place != ABSENT)
        *field = two_digits(text + place);
}

/* Whether the numbers are in range is left to the end. */
HOT bool take_stencil(struct scan *scan, const struct stencil *stencil) {
    const uint8_t *places = stencil->places;
    union civil_time *time = &scan->time;
    const char *text = scan->at;
    uint64_t wrong = 0;

    if (scan->end - text < stencil->size)
        return false;
    for (size_t i = 0; i < stencil->size; i += WORD_BYTES) {
        uint64_t differences = word_at(text + i) ^ word_at(stencil->expected + i);

        wrong |= (differences + word_at(stencil->bias + i)) | differences;
    }
    if (wrong & HIGH_BITS)
        return false;

    if (places[FIELD_YEAR] != ABSENT)
        time->year =
            100 * two_digits(text + places[FIELD_YEAR]) + two_digits(text + places[FIELD_YEAR] + 2);
    read_field(text, places[FIELD_MONTH], &time->month);
    read_field(text, places[FIELD_DAY], &time->day);
    read_field(text, places[FIELD_HOUR], &time->hour);
    read_field(text, places[FIELD_MINUTE], &time->minute);
    read_field(text, places[FIELD_SECOND], &time->second);
    if (stencil->month_name != ABSENT) {
        scan->at = text + stencil->month_name;
        if (take_name(scan, MONTH_NAMES, MONTHS, false, &time->month) != MATCHED)
            return false;
    }
    scan->at = text + stencil->size;
    return true;
}

/*
 * Python matches a regular expression, whose first try this is; it may do better on a second where
 * one number runs into the next. So a ValueError here is not yet certain.
 */
HOT struct value parse_steps(struct value text, const struct stencil *stencil, struct value steps) {
    struct scan scan = {.at = text.text,
                        .end = text.text + text.size,
                        .time = {.year = DEFAULT_YEAR, .month = 1, .day = 1}};
    const char *step = steps.text + (stencil ? stencil->steps : 0);
    enum verdict verdict = verdict_of(!stencil || take_stencil(&scan, stencil));

    while (verdict == MATCHED && step < steps.text + steps.size)
        verdict = take_step(&scan, &step);
    if (verdict != MATCHED || scan.at != scan.end)
        return verdict == UNSURE ? BAIL : RAISE(VALUE_ERROR);

    if (scan.twelve_hours)
        scan.time.hour = scan.time.hour % 12 + (scan.afternoon ? 12 : 0);
    return finish(&scan);
}

/* The text, a stencil, the steps, and whether a mismatch is final. */
static struct value parse_by_format(const struct call *call) {
    struct value text = call->arguments[0], steps = call->arguments[2];

    ASSERT(call->arguments[1].size == sizeof(struct stencil));

    struct value moment = parse_steps(text, private_of(call->arguments[1]), steps);
    if (is_bail(moment))
        moment = parse_steps(text, NULL, steps);
    return !is_bail(moment) || (call->arguments[3].integer && is_ascii(text)) ? moment : BAIL;
}

/* HH:MM[:SS[.fraction]][offset]. From Python 3.14 on, 24:00 is a time too. */
HOT bool take_iso_time(struct scan *scan) {
    union civil_time *time = &scan->time;

    if (!take_two(scan, &time->hour) || time->hour == 24 || !take_byte(scan, ':') ||
        !take_two(scan, &time->minute))
        return false;
    if (take_byte(scan, ':')) {
        if (!take_two(scan, &time->second))
            return false;
        if (take_byte(scan, '.') || take_byte(scan, ',')) {
            if (!take_fraction(scan))
                return false;
            while (digit_at(scan, 0) <= 9)
                scan->at++;
        }
    }
    return scan->at == scan->end || (take_offset(scan) == MATCHED && scan->at == scan->end);
}

/* The variant is the kind to make. Weeks and the forms without hyphens are left to Python. */
static struct value parse_iso(const struct call *call) {
    struct value text = call->arguments[0];
    struct scan scan = {.at = text.text, .end = text.text + text.size};

    if (text.size < SHORTEST_ISO_DATE || !take_year(&scan) ||
        (call->variant == VALUE_DATE && text.size > ISO_DATE_SIZE))
        return RAISE(VALUE_ERROR);
    if (!take_byte(&scan, '-'))
        return *scan.at == 'W' || digit_at(&scan, 0) <= 9 ? BAIL : RAISE(VALUE_ERROR);
    if (!take_two(&scan, &scan.time.month) || !take_byte(&scan, '-') ||
        !take_two(&scan, &scan.time.day))
        return BAIL;
    if (scan.at < scan.end && ((*scan.at++ & 0x80) || !take_iso_time(&scan)))
        return BAIL;

    struct value moment = finish(&scan);
    return call->variant == VALUE_DATETIME || is_bail(moment)
               ? moment
               : value_date(calendar_day_of(moment.integer));
}

const struct primitive time_parse_primitives[] = {
    {"strptime", "sbsi", parse_by_format, 0},
    {"datetime_from_iso", "s", parse_iso, VALUE_DATETIME},
    {"date_from_iso", "s", parse_iso, VALUE_DATE},
    {0},
};
