/*
 * The loops that look at every byte of input, 64 at a time: with AVX2 or NEON, or else in
 * machine words. All may read MEMORY_PADDING bytes past the text.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SIMD_CHUNK = 16 << 10, /* the most that is marked at once */
    SIMD_SPARE_MARKS = 16  /* written past the last one, to save branches */
};

/* Where the bytes that were sought lie in one piece of text. */
struct marks {
    size_t count;
    uint16_t offsets[SIMD_CHUNK + SIMD_SPARE_MARKS];
};

/* Marks CR and LF. */
void simd_line_ends(const char *text, size_t size, struct marks *marks);

/* Marks CR, LF, the quote and the separator. */
void simd_delimiters(const char *text, size_t size, char separator, struct marks *marks);

/* How many bytes come before the first that is not ASCII, or is NUL: those need a closer look. */
size_t simd_ascii_size(const char *text, size_t size);

/* How many bytes come before the first CR or LF. */
size_t simd_line_size(const char *text, size_t size);

static inline bool simd_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* The length of the line end that starts at `end`, where two bytes can be read. */
static inline size_t simd_line_end_size(const char *end) {
    return 1 + (size_t)((end[0] == '\r') & (end[1] == '\n'));
}

/* The length of the first line, with its end, of a text that has one. */
static inline size_t simd_ended_line_size(const char *text, size_t size) {
    size_t line = simd_line_size(text, size);

    return line + simd_line_end_size(text + line);
}
