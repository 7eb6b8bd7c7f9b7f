/* Built-ins that take in a whole iterable. Sums and extremes stream, so any group will do. */
#include "native/aggregates.h"

#include <math.h>
#include <stdlib.h>

#include "native/arithmetic.h"
#include "native/compare.h"
#include "native/cursor.h"

struct keyed {
    struct value key, item;
};

/* Adds a float, and keeps what rounding loses, as sum() does from Python 3.12 on. */
static double add_keeping_error(double total, double addend, double *lost) {
    double sum = total + addend;

    *lost += fabs(total) >= fabs(addend) ? (total - sum) + addend : (addend - sum) + total;
    return sum;
}

static struct value sum(const struct call *call) {
    size_t limit = call->arena->size + RECORD_MEMORY;
    struct value cursor = cursor_new(call->arguments[0], call->arena);
    struct value total = call->arguments[1];
    bool compensated = call->variant;
    double lost = 0;

    if (total.kind == VALUE_STR || total.kind == VALUE_BYTES || total.kind == VALUE_BOOL)
        return BAIL;
    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;) {
        if (compensated && total.kind == VALUE_FLOAT) {
            /* Versions differ over an int among floats. */
            if (item.kind != VALUE_FLOAT)
                return BAIL;
            total.real = add_keeping_error(total.real, item.real, &lost);
        } else {
            total = arithmetic_add(total, item, call->arena);
        }
        if (is_bail(total) || call->arena->size > limit)
            return BAIL;
    }
    if (lost != 0 && isfinite(lost))
        total.real += lost;
    return total;
}

/* Stable. False unless every comparison had an answer, since Python would make other ones. */
static bool merge_sort(struct keyed *entries, size_t count, struct keyed *spare, enum order first) {
    size_t half = count / 2;

    if (count < 2)
        return true;
    if (!merge_sort(entries, half, spare, first) ||
        !merge_sort(entries + half, count - half, spare, first))
        return false;

    memcpy(spare, entries, half * sizeof *spare);
    for (size_t left = 0, right = half, out = 0; left < half; out++) {
        enum order order =
            right < count ? compare_order(entries[right].key, spare[left].key) : ORDER_EQUAL;

        if (order > ORDER_GREATER)
            return false;
        entries[out] = order == first ? entries[right++] : spare[left++];
    }
    return true;
}

static struct value sort(struct value items, struct value keys, bool descending,
                         struct arena *arena) {
    if (!is_sequence(items) || !is_sequence(keys) || keys.size != items.size)
        return BAIL;

    size_t count = items.size;
    struct keyed *entries = memory_resize(NULL, count + count / 2 + 1, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct keyed){keys.items[i], items.items[i]};

    bool done =
        merge_sort(entries, count, entries + count, descending ? ORDER_GREATER : ORDER_LESS);
    struct value *sorted = items_new(count, arena);
    for (size_t i = 0; done && i < count; i++)
        sorted[i] = entries[i].item;
    free(entries);
    return done ? cell_list(sorted, count, arena) : BAIL;
}

static struct value sorted(const struct call *call) {
    struct value items = cursor_collect_unordered(call->arguments[0], call->arena);

    return sort(items, items, call->arguments[1].integer, call->arena);
}

static struct value sorted_by(const struct call *call) {
    return sort(call->arguments[0], call->arguments[1], call->arguments[2].integer, call->arena);
}

/* The variant is how a better item compares with the best so far. */
static struct value extreme(const struct call *call) {
    struct value iterable = call->arguments[0];
    size_t limit = call->arena->size + RECORD_MEMORY;

    /* If a set can be sorted, then its own order does not matter. */
    if (cell_open(iterable).kind == VALUE_SET) {
        iterable = cursor_collect_unordered(iterable, call->arena);
        iterable = sort(iterable, iterable, false, call->arena);
    }

    struct value cursor = cursor_new(iterable, call->arena);
    struct value best = cursor_next(&cursor);
    if (best.kind == VALUE_END)
        return call->arguments[1];

    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;) {
        enum order order = compare_order(item, best);

        if (order == ORDER_BAIL || call->arena->size > limit)
            return BAIL;
        if (order == (enum order)call->variant)
            best = item;
    }
    return best;
}

/* The variant says whether the place is after the items that are equal, or before them. */
static struct value bisect(const struct call *call) {
    struct value items = call->arguments[0];
    struct value wanted = call->arguments[1];
    size_t low = 0;

    if (!is_sequence(items))
        return BAIL;
    for (size_t high = items.size; low < high;) {
        size_t middle = (low + high) / 2;
        enum order order = compare_order(wanted, items.items[middle]);

        if (order == ORDER_BAIL)
            return BAIL;
        if (call->variant ? order == ORDER_LESS : order != ORDER_GREATER)
            high = middle;
        else
            low = middle + 1;
    }
    return value_int((int64_t)low);
}

const struct primitive aggregate_primitives[] = {
    {"bisect_left", "v.", bisect, false},
    {"bisect_right", "v.", bisect, true},
    {"sum", "..", sum, false},
    {"compensated_sum", "..", sum, true},
    {"sorted", ".i", sorted, 0},
    {"sorted_by", "vvi", sorted_by, 0},
    {"min_of", "..", extreme, ORDER_LESS},
    {"max_of", "..", extreme, ORDER_GREATER},
    {0},
};
