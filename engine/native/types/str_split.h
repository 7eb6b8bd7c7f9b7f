/* str.split() and its relatives. The commonest splits are lazy cells. */
#pragma once

#include "native/types/cell.h"
#include "native/types/simd_text.h"
#include "native/vm/primitive.h"

enum {
    SPLIT_MOST_PEEKS = 6 /* each scans from the start, so after these it is cheaper to build all */
};

/* text.split(separator, most), for a str and a str or None. */
struct value split_text(struct value text, struct value separator, int64_t most,
                        struct arena *arena);

/* text.split(separator) for a separator of one byte. */
static inline struct value split_fields(struct value text, char separator, struct arena *arena) {
    struct value list = cell_new(CELL_FIELDS, text, arena);

    cell_of(list)->separator = separator;
    return list;
}

static inline bool split_is_lazy(struct value value) {
    return value.kind == VALUE_CELL &&
           (cell_of(value)->state == CELL_FIELDS || cell_of(value)->state == CELL_WORDS);
}

/* The rest are for lazy splits. */
struct value split_build(struct cell *cell);

/* It is counted once, and kept in `slot_mask`, which a list has no other use for. */
static inline size_t split_length(struct cell *cell) {
    struct value text = value_load(&cell->content);

    if (cell->slot_mask)
        return cell->slot_mask - 1;

    size_t length = cell->state == CELL_FIELDS ? simd_text.count_fields(text, cell->separator)
                                               : simd_text.count_words(text);
    cell->slot_mask = (uint32_t)(length + 1);
    return length;
}

HOT struct value split_item(struct cell *cell, int64_t index) {
    struct value text = value_load(&cell->content);

    cell->peeks++;
    if (index < 0)
        index += (int64_t)split_length(cell);
    if (index < 0 || index > text.size)
        return RAISE(INDEX_ERROR);
    return cell->state == CELL_FIELDS ? simd_text.field(text, cell->separator, (size_t)index)
                                      : simd_text.word(text, (size_t)index);
}
