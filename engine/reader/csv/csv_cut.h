/*
 * Cutting a row of CSV at the marks of simd_delimiters(), several times faster than parsing it.
 * Each function gives the mark of the row's line end, or NULL to leave the row to csv_row_parse().
 * It is given at least as many marks as there are fields.
 */
#pragma once

#include "reader/text/simd_lines.h"
#include "record/value.h"

struct csv_cut {
    const char *piece; /* which the marks are offsets into */
    const uint16_t *marks_end;
    char separator;
    size_t width, stride; /* so many fields go to every `stride`th value */
};

/* A row that starts otherwise may be blank, or a comment. */
static inline bool csv_cut_is_content(const struct csv_cut *cut, char byte) {
    return (unsigned char)byte > '#' && byte != cut->separator;
}

/* For a row without quotes. */
static inline const uint16_t *csv_cut_plain(const struct csv_cut *cut, size_t start,
                                            const uint16_t *mark, struct value *field) {
    const char *piece = cut->piece;
    const uint16_t *last = mark + cut->width - 1;
    int others = 0;

    if (!csv_cut_is_content(cut, piece[start]))
        return NULL;

    for (; mark < last; mark++, field += cut->stride) {
        size_t end = *mark;

        others |= piece[end] ^ cut->separator;
        *field = value_str(piece + start, end - start, VALUE_ASCII);
        start = end + 1;
    }
    *field = value_str(piece + start, *last - start, VALUE_ASCII);
    return !others && simd_is_line_end(piece[*last]) ? last : NULL;
}

/* For a row whose quotes are around whole fields, and hold no quote or line end. */
static inline const uint16_t *csv_cut_quoted(const struct csv_cut *cut, size_t start,
                                             const uint16_t *mark, struct value *field) {
    const char *piece = cut->piece;

    if (!csv_cut_is_content(cut, piece[start + (piece[start] == '"')]))
        return NULL;

    for (size_t left = cut->width; mark < cut->marks_end; mark++, field += cut->stride) {
        size_t end = *mark;

        if (piece[start] == '"') {
            do
                mark++;
            while (mark < cut->marks_end && piece[*mark] == cut->separator);
            if (cut->marks_end - mark < 2 || piece[*mark] != '"' || mark[1] != *mark + 1)
                return NULL;
            start++;
            end = *mark++;
        }

        *field = value_str(piece + start, end - start, VALUE_ASCII);
        if (--left == 0)
            return simd_is_line_end(piece[*mark]) ? mark : NULL;
        if (piece[*mark] != cut->separator)
            return NULL;
        start = *mark + 1U;
    }
    return NULL;
}
