/*
 * The methods of str that need Unicode's tables. Those change with Python's version, so the running
 * Python is asked about each character that is not ASCII, once.
 */
#pragma once

#include "native/vm/primitive.h"

enum {
    UNICODE_PAGE_SIZE = 256, /* characters; tables by character are made a page at a time */
    UNICODE_PAGES = 0x110000 / UNICODE_PAGE_SIZE
};

enum trait {
    TRAIT_ALPHA = 1 << 0,
    TRAIT_DECIMAL = 1 << 1,
    TRAIT_DIGIT = 1 << 2,
    TRAIT_NUMERIC = 1 << 3,
    TRAIT_SPACE = 1 << 4,
    TRAIT_LOWER = 1 << 5,
    TRAIT_UPPER = 1 << 6,
    TRAIT_TITLE = 1 << 7,
    TRAIT_PRINTABLE = 1 << 8,
    TRAIT_UNSETTLED = 1 << 9,   /* versions of Unicode disagree on whether it is \w or \d */
    TRAIT_ASCII_TWIN = 1 << 10, /* ignoring case, it matches an ASCII letter */
    TRAIT_JOINS = 1 << 11,      /* normalising may merge it with the one before, or swap them */
    TRAIT_NOT_NFC = 1 << 12,    /* that form changes it, even alone */
    TRAIT_NOT_NFD = 1 << 13,
    TRAIT_NOT_NFKC = 1 << 14,
    TRAIT_NOT_NFKD = 1 << 15,
    TRAIT_KNOWN = 1 << 16 /* missing only if Python could not be asked */
};

unsigned unicode_traits(uint32_t code);
