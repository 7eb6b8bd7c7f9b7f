/*
 * Sorts by columns of 64-bit words: a number, or seven bytes of text, in the key or in one field of
 * it. Keys are radix-sorted by one column, and those that tie by the next. Wherever keys are few or
 * are not all of one plain type, a merge sort compares them whole, and finds what Python would
 * refuse to compare.
 */
#include "shuffle/sorter.h"

#include "native/vm/runtime.h"
#include "record/scalar.h"
#include "shuffle/order.h"

enum {
    FEW_KEYS = 2,
    FEW_WORDS = 32,
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    MOST_COLUMNS = 48, /* bounds the recursion */
    PREFETCH_AHEAD = 8,
    WHOLE_KEY = -1
};

struct sorter {
    const struct value *keys;
    bool descending;
    size_t spare; /* how far from an item its scratch place is */
    const struct sort_item *end;
    struct error *error;
};

struct column {
    int field;     /* or WHOLE_KEY */
    size_t offset; /* in text */
    unsigned depth;
};

static bool comes_before(const struct sorter *sorter, const struct sort_item *a,
                         const struct sort_item *b, bool *before) {
    const struct value *first = &sorter->keys[(sorter->descending ? b : a)->index];
    const struct value *second = &sorter->keys[(sorter->descending ? a : b)->index];

    return order_less(first, second, before, sorter->error);
}

static bool merge_sort(const struct sorter *sorter, struct sort_item *items, size_t count) {
    if (count < 2)
        return true;

    struct sort_item *right = items + count / 2, *end = items + count;
    bool overlap;
    if (!merge_sort(sorter, items, count / 2) || !merge_sort(sorter, right, count - count / 2) ||
        !comes_before(sorter, right, right - 1, &overlap))
        return false;
    if (!overlap)
        return true;

    struct sort_item *left = memcpy(items + sorter->spare, items, count / 2 * sizeof *items);
    while (items < right) {
        bool take_right = false;

        if (right < end && !comes_before(sorter, right, left, &take_right))
            return false;
        *items++ = take_right ? *right++ : *left++;
    }
    return true;
}

static void insertion_sort(const struct sort_item *from, struct sort_item *to, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct sort_item item = from[i];
        size_t at = i;

        for (; at > 0 && to[at - 1].word > item.word; at--)
            to[at] = to[at - 1];
        to[at] = item;
    }
}

/* Sorts by the highest bits that differ, to and fro between two arrays. `home` is one of them. */
static void radix_sort(struct sort_item *items, struct sort_item *other, struct sort_item *home,
                       size_t count) {
    uint64_t differing = 0;

    if (count > FEW_WORDS)
        for (size_t i = 1; i < count; i++)
            differing |= items[i].word ^ items[0].word;
    if (!differing) {
        insertion_sort(items, home, count);
        return;
    }

    int shift = MAX(64 - RADIX_BITS - __builtin_clzll(differing), 0);
    uint32_t ends[RADIX] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(items[i].word >> shift) % RADIX]++;
    for (uint32_t digit = 0, start = 0; digit < RADIX; digit++) {
        uint32_t size = ends[digit];

        ends[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        other[ends[(items[i].word >> shift) % RADIX]++] = items[i];

    for (uint32_t digit = 0, start = 0; digit < RADIX; start = ends[digit++])
        if (ends[digit] > start)
            radix_sort(other + start, items + start, home + start, ends[digit] - start);
}

/* NULL if the key has no such field, or is not the same kind of sequence as the model. */
static const struct value *cell_of(const struct value *key, const struct value *model, int field) {
    if (field == WHOLE_KEY)
        return key;
    return key->kind == model->kind && (size_t)field < key->size ? &key->items[field] : NULL;
}

static inline bool word_of(const struct value *cell, enum value_kind kind, size_t offset,
                           uint64_t *word) {
    const int64_t exact = (int64_t)1 << 53;

    if (kind == VALUE_FLOAT && cell->kind == VALUE_INT) {
        *word = order_word_of_float((double)cell->integer);
        return cell->integer >= -exact && cell->integer <= exact;
    }
    if (cell->kind != kind)
        return false;

    if (kind == VALUE_STR || kind == VALUE_BYTES) {
        *word = order_word_of_step(cell->text + offset, cell->size - offset);
    } else if (kind == VALUE_FLOAT) {
        *word = order_word_of_float(cell->real);
    } else {
        *word = order_word_of_int(cell->integer);
    }
    return true;
}

/*
 * Ties are settled from left to right, so the keys of the items ahead are needed soon. Unless it is
 * inlined at once, GCC takes it for a function without effects, and drops the calls.
 */
HOT void fetch_ahead(const struct sorter *sorter, const struct sort_item *item, int field) {
    const size_t step = PREFETCH_AHEAD;

    if ((size_t)(sorter->end - item) <= 3 * step)
        return;

    const struct value *nearest = &sorter->keys[item[step].index];
    __builtin_prefetch(&sorter->keys[item[3 * step].index]);
    __builtin_prefetch(sorter->keys[item[2 * step].index].items);
    if (field != WHOLE_KEY && nearest->kind == VALUE_TUPLE && (size_t)field < nearest->size)
        __builtin_prefetch(nearest->items[field].text);
}

/* False unless every key has something of this kind in the column. */
static bool load_words(const struct sorter *sorter, struct sort_item *items, size_t count,
                       struct column column, enum value_kind kind) {
    const struct value *keys = sorter->keys, *model = &keys[items[0].index];
    uint64_t flip = sorter->descending ? UINT64_MAX : 0;

    for (size_t i = 0; i < count; i++) {
        const struct value *cell = cell_of(&keys[items[i].index], model, column.field);
        uint64_t word;

        fetch_ahead(sorter, &items[i], column.field);
        if (!cell || !word_of(cell, kind, column.offset, &word) ||
            (kind == VALUE_DATETIME &&
             !times_are_comparable(*cell, *cell_of(model, model, column.field))))
            return false;
        items[i].word = word ^ flip;
    }
    return true;
}

/* The kind of the column whose words it loaded, or VALUE_NONE if it has no one plain kind. */
static enum value_kind load_column(const struct sorter *sorter, struct sort_item *items,
                                   size_t count, struct column column) {
    const struct value *model = &sorter->keys[items[0].index];
    const struct value *cell = cell_of(model, model, column.field);

    if (!cell || cell->kind == VALUE_NONE || cell->kind == VALUE_DECIMAL || !is_scalar(*cell))
        return VALUE_NONE;
    if (load_words(sorter, items, count, column, cell->kind))
        return cell->kind;
    if (cell->kind == VALUE_INT && load_words(sorter, items, count, column, VALUE_FLOAT))
        return VALUE_FLOAT;
    return VALUE_NONE;
}

/* The items are equal in all earlier columns. */
static bool sort_from(const struct sorter *sorter, struct sort_item *items, size_t count,
                      struct column column) {
    enum value_kind kind = VALUE_NONE;

    if (count > FEW_KEYS && column.depth < MOST_COLUMNS)
        kind = load_column(sorter, items, count, column);
    if (kind == VALUE_NONE)
        return merge_sort(sorter, items, count);
    radix_sort(items, items + sorter->spare, items, count);

    for (size_t first = 0, end; first < count; first = end) {
        uint64_t word = items[first].word;

        for (end = first + 1; end < count && items[end].word == word;)
            end++;
        if (end - first <= FEW_KEYS) /* of which no column is loaded */
            fetch_ahead(sorter, &items[first], column.field + (column.field != WHOLE_KEY));
        if (end - first == 1)
            continue;

        bool goes_on = (kind == VALUE_STR || kind == VALUE_BYTES) &&
                       (uint8_t)(sorter->descending ? ~word : word) == TEXT_GOES_ON;
        struct column next = {column.field + !goes_on, goes_on ? column.offset + TEXT_STEP : 0,
                              column.depth + 1};
        if ((goes_on || column.field != WHOLE_KEY) &&
            !sort_from(sorter, items + first, end - first, next))
            return false;
    }
    return true;
}

bool sorter_sort(const struct value *keys, size_t count, bool descending, struct sort_item *items,
                 struct error *error) {
    struct sorter sorter = {keys, descending, count, items + count, error};
    bool has_fields = count && (keys[0].kind == VALUE_TUPLE || keys[0].kind == VALUE_LIST);

    for (size_t i = 0; i < count; i++)
        items[i].index = i;
    return sort_from(&sorter, items, count, (struct column){.field = has_fields ? 0 : WHOLE_KEY});
}
