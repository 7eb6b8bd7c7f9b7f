/*
 * Finds the places in a block of text that may hold one of a few needles, so that only the lines
 * around them need be cut. Each needle is sought by its three rarest bytes.
 */
#pragma once

#include "record/stream.h"

struct line_search {
    struct needles needles;
    uint8_t places[MOST_NEEDLES][3];
    size_t (*skip)(const char *text, size_t size, const char *needle, const uint8_t *places);
};

/* The sample says which bytes are rare. */
void line_search_init(struct line_search *search, const struct needles *needles,
                      struct slice sample);

/* Where one of the needles first starts, or else the size. MEMORY_PADDING must follow the text. */
size_t line_search_find(const struct line_search *search, size_t number, const char *text,
                        size_t size);
