/* Positions in text, which Python counts in characters. Each takes constant time, on average. */
#pragma once

#include "native/types/utf8.h"

size_t text_index_length(struct value text);
size_t text_index_offset(struct value text, size_t position);

/* len(). The position of a byte is the length of the text before it. */
static inline size_t text_length(struct value text) {
    return text.flags & VALUE_ASCII ? text.size : text_index_length(text);
}

/* Where the character of that index starts; the size if there are not so many. */
static inline size_t text_offset(struct value text, size_t index) {
    return text.flags & VALUE_ASCII ? MIN(index, text.size) : text_index_offset(text, index);
}

static inline bool text_is_ascii(struct value text) {
    return text_length(text) == text.size;
}

/* Has a constant's index last as long as its arena, and not be made anew for each batch. */
void text_index_keep(struct value text, struct arena *arena);
