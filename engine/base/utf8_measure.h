/* Where CPython's decoder sees the characters of UTF-8 end, be they valid or not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Measures the character at the start of `text`, which is not ASCII. If it is invalid, the result
 * is the length of what one U+FFFD replaces: all that could still have begun a character.
 */
static inline size_t utf8_measure(const unsigned char *text, size_t size, bool *valid) {
    unsigned lead = text[0];
    size_t wanted = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

    /* The second byte rules out overlong forms, surrogates, and what lies past U+10FFFF. */
    unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

    *valid = false;
    if (lead < 0xc2 || lead > 0xf4 || size < 2 || text[1] < lowest || text[1] > highest)
        return 1;

    for (size_t i = 2; i < wanted; i++)
        if (i == size || (text[i] & 0xc0) != 0x80)
            return i;
    *valid = true;
    return wanted;
}
