#include "source/listing/rotated_name.h"

#include <stdio.h>
#include <stdlib.h>

#include "reader/bytes/compression.h"

#define DIGITS "0123456789"

enum {
    LONGEST_NUMBER = 4,
    YEAR_DIGITS = 4,
    SECONDS_DIGITS = 10 /* of a time since 1970 */
};

/* Zeros in front, as in `data.001`, are how pieces are numbered, and those count upwards. */
static bool is_number(const char *text) {
    size_t digits = strspn(text, DIGITS);

    return digits && digits <= LONGEST_NUMBER && !text[digits] && (text[0] != '0' || digits == 1);
}

static bool is_date(const char *text) {
    size_t digits = strspn(text, DIGITS);
    bool has_year = digits >= YEAR_DIGITS && (!strncmp(text, "19", 2) || !strncmp(text, "20", 2));

    return !text[strspn(text, DIGITS "-_.:T")] &&
           (digits == SECONDS_DIGITS || (has_year && digits % 2 == 0 && text[YEAR_DIGITS]));
}

/* If the name ends with a mark, cuts that off. */
static struct rotated_name cut_mark(char *name) {
    for (char *at = name[0] ? name + 1 : name; (at = strpbrk(at, ".-_")); at++) {
        struct rotated_name found = {.rotation = ROTATION_NUMBERED, .number = 1};

        if (is_date(at + 1))
            found.rotation = ROTATION_DATED;
        else if (*at == '.' && is_number(at + 1))
            found.number = (unsigned)strtoul(at + 1, NULL, 10);
        else if (strcmp(at, ".old") != 0)
            continue;
        *at = '\0';
        return found;
    }
    return (struct rotated_name){.rotation = ROTATION_NONE};
}

struct rotated_name rotated_name_parse(const char *name, char log[NAME_MAX + 1]) {
    enum compression compression = compression_claimed(name);

    snprintf(log, NAME_MAX + 1, "%s", name);
    if (compression && !compression_is_archive(compression))
        *strrchr(log, '.') = '\0';

    struct rotated_name found = cut_mark(log);
    char *ending = strrchr(log, '.');
    if (found.rotation == ROTATION_NONE && ending) {
        *ending = '\0';
        found = cut_mark(log);
        found.keeps_ending = true;
        *ending = '.';
        if (found.rotation != ROTATION_NONE)
            memmove(log + strlen(log), ending, strlen(ending) + 1);
    }
    if (found.rotation == ROTATION_NONE)
        snprintf(log, NAME_MAX + 1, "%s", name);
    return found;
}

int rotated_name_compare(struct rotated_name a, const char *a_name, struct rotated_name b,
                         const char *b_name) {
    if (a.rotation != b.rotation)
        return a.rotation < b.rotation ? -1 : 1;
    if (a.number != b.number)
        return a.number > b.number ? -1 : 1;

    /* Within a date, as in a-2026-03-01.9.log and a-2026-03-01.10.log, numbers count upwards. */
    return strverscmp(a_name, b_name);
}
