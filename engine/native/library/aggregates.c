/* Built-ins that take in a whole iterable. Sums and extremes stream, so any group will do. */
#include "native/vm/primitive.h"

#include <math.h>

#include "native/types/arithmetic.h"
#include "native/types/compare.h"
#include "native/types/cursor.h"
#include "native/types/list_sort.h"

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
    double lost = 0, lost_by_floats = 0;

    if (total.kind == VALUE_STR || total.kind == VALUE_BYTES || total.kind == VALUE_BOOL)
        return BAIL;
    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;) {
        int64_t whole;

        if (total.kind == VALUE_INT && is_integer(item) &&
            !__builtin_add_overflow(total.integer, item.integer, &whole)) {
            total.integer = whole;
        } else if (compensated && total.kind == VALUE_FLOAT) {
            double error = 0;

            if (item.kind != VALUE_FLOAT && !is_integer(item))
                return BAIL;
            total.real = add_keeping_error(
                total.real, is_integer(item) ? (double)item.integer : item.real, &error);
            lost += error;
            lost_by_floats += is_integer(item) ? 0 : error;
        } else {
            total = arithmetic_add(total, item, call->arena);
        }
        if (is_bail(total) || call->arena->size > limit)
            return BAIL;
    }

    /* What an int among floats loses is kept only from Python 3.14 on. */
    if (lost != lost_by_floats && (isfinite(lost) || isfinite(lost_by_floats)) &&
        total.real + lost != total.real + lost_by_floats)
        return BAIL;
    if (lost != 0 && isfinite(lost))
        total.real += lost;
    return total;
}

static struct value as_new_list(struct value items, struct arena *arena) {
    return is_bail(items) ? BAIL : cell_list(items.items, items.size, arena);
}

static struct value sort_iterable(struct value iterable, bool descending, struct arena *arena) {
    struct value items = cursor_collect_unordered(iterable, arena);

    return sort_by(items, items, descending, arena);
}

/* With a variant, a third argument says how many to keep, as heapq.nsmallest() does. */
static struct value sorted(const struct call *call) {
    struct value items = sort_iterable(call->arguments[0], call->arguments[1].integer, call->arena);

    if (call->variant && call->arguments[2].integer < items.size)
        items.size = (uint32_t)MAX(call->arguments[2].integer, 0);
    return as_new_list(items, call->arena);
}

static struct value sorted_by(const struct call *call) {
    const struct value *given = call->arguments;

    return as_new_list(sort_by(given[0], given[1], given[2].integer, call->arena), call->arena);
}

static struct value replace_items(struct cell *list, struct value items) {
    if (is_bail(items))
        return BAIL;
    list->content = items;
    list->capacity = 0;
    return NONE;
}

static struct value sort_in_place(const struct call *call) {
    struct cell *list = cell_to_change(call->arguments[0], CELL_LIST);

    return list ? replace_items(list, sort_by(list->content, list->content,
                                              call->arguments[1].integer, list->arena))
                : BAIL;
}

/* These two are as in rddfs/worker/ranking.py. */
static struct value take_items(const struct call *call) {
    struct cell *list = cell_to_change(call->arguments[0], CELL_LIST);
    struct value taken = list ? as_new_list(list->content, call->arena) : BAIL;

    if (list)
        replace_items(list, value_items(VALUE_LIST, NULL, 0));
    return taken;
}

static struct value put_sorted(const struct call *call) {
    const struct value *given = call->arguments;
    struct cell *list = cell_to_change(given[0], CELL_LIST);

    if (!list || list->content.size)
        return BAIL;
    return replace_items(list, sort_by(given[1], given[2], given[3].integer, list->arena));
}

static inline enum order order_of(struct value a, struct value b) {
    if (a.kind == VALUE_INT && b.kind == VALUE_INT && a.integer != b.integer)
        return a.integer < b.integer ? ORDER_LESS : ORDER_GREATER;
    if (a.kind == VALUE_FLOAT && b.kind == VALUE_FLOAT && islessgreater(a.real, b.real))
        return a.real < b.real ? ORDER_LESS : ORDER_GREATER;
    return compare_order(a, b);
}

/* The variant is how a better item compares with the best so far. */
static struct value extreme(const struct call *call) {
    struct value iterable = call->arguments[0];
    size_t limit = call->arena->size + RECORD_MEMORY;

    struct value cursor = cursor_new(iterable, call->arena);
    struct value best = cursor_next(&cursor);
    if (best.kind == VALUE_END)
        return call->arguments[1];

    for (struct value item; (item = cursor_next(&cursor)).kind != VALUE_END;) {
        enum order order = order_of(item, best);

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
    {"sorted", ".i", sorted, false},
    {"first_sorted", ".ii", sorted, true},
    {"sorted_by", "vvi", sorted_by, 0},
    {"sort", ".i", sort_in_place, 0},
    {"take_items", ".", take_items, 0},
    {"put_sorted", ".vvi", put_sorted, 0},
    {"min_of", "..", extreme, ORDER_LESS},
    {"max_of", "..", extreme, ORDER_GREATER},
    {0},
};
