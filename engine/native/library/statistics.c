/* Python does most of these in fractions and rounds once, so they are exact here too. */
#include "native/vm/primitive.h"

#include <math.h>

#include "native/library/exact_sum.h"
#include "native/types/arithmetic.h"
#include "native/types/cursor.h"
#include "native/types/list_sort.h"
#include "native/types/mapping.h"

enum median {
    MEDIAN_LOW,
    MEDIAN_HIGH,
    MEDIAN_BETWEEN
};

static const int64_t LARGEST_EXACT = INT64_C(1) << 53;

static struct value numbers_of(const struct call *call) {
    return cursor_collect_unordered(call->arguments[0], call->arena);
}

static struct value sorted_numbers(const struct call *call) {
    struct value items = numbers_of(call);

    return sort_by(items, items, false, call->arena);
}

static bool is_float_exactly(struct value number) {
    return number.kind == VALUE_FLOAT || (is_integer(number) && number.integer <= LARGEST_EXACT &&
                                          number.integer >= -LARGEST_EXACT);
}

static struct value divide(struct value number, int64_t divisor) {
    return is_float_exactly(number) ? value_float(real_of(number) / (double)divisor) : BAIL;
}

/* fsum(), or with a variant fmean(). Versions differ over a sum of negative zeros. */
static struct value float_sum(const struct call *call) {
    struct value numbers = numbers_of(call);
    struct value total = exact_sum(numbers, 1, EXACT_FLOAT);

    for (size_t i = 0; i < numbers.size && !is_bail(total); i++) {
        struct value number = numbers.items[i];

        if (!is_float_exactly(number) || (real_of(number) == 0 && signbit(real_of(number))))
            return BAIL;
    }
    if (!call->variant)
        return total;
    return numbers.size ? divide(total, numbers.size) : BAIL;
}

static struct value mean(const struct call *call) {
    struct value numbers = numbers_of(call);

    return exact_sum(numbers, numbers.size, EXACT_NUMBER);
}

/* The second argument says whether the numbers are a sample, or the whole population. */
static struct value spread(const struct call *call) {
    struct value numbers = numbers_of(call);

    return exact_deviation(numbers, numbers.size - (uint64_t)call->arguments[1].integer,
                           call->variant);
}

static struct value median(const struct call *call) {
    struct value sorted = sorted_numbers(call);

    if (sorted.size == 0)
        return BAIL;

    struct value low = sorted.items[(sorted.size - 1) / 2];
    struct value high = sorted.items[sorted.size / 2];
    if (call->variant == MEDIAN_BETWEEN && sorted.size % 2 == 0)
        return divide(arithmetic_add(low, high, call->arena), 2);
    return call->variant == MEDIAN_LOW ? low : high;
}

/* `share` parts in `parts` of the way from one number to the next. */
static struct value interpolate(const struct value *pair, int64_t share, int64_t parts,
                                struct arena *arena) {
    if (!is_number(pair[0]) || !is_number(pair[1]))
        return BAIL;

    struct value low = arithmetic_multiply(pair[0], value_int(parts - share), arena);
    struct value high = arithmetic_multiply(pair[1], value_int(share), arena);
    return is_bail(low) || is_bail(high) ? BAIL : divide(arithmetic_add(low, high, arena), parts);
}

/* The variant says whether the least and greatest numbers are the ends of the range. */
static struct value quantiles(const struct call *call) {
    struct value sorted = sorted_numbers(call);
    int64_t parts = call->arguments[1].integer;
    int64_t count = sorted.size;

    if (count < 2 || parts < 1 || parts > MOST_ITEMS)
        return BAIL;

    struct value *cuts = items_new((size_t)parts - 1, call->arena);
    for (int64_t i = 1; i < parts; i++) {
        int64_t position = call->variant ? i * (count - 1) : i * (count + 1) - parts;
        int64_t below = MIN(MAX(position, 0) / parts, count - 2);

        cuts[i - 1] =
            interpolate(&sorted.items[below], position - below * parts, parts, call->arena);
        if (is_bail(cuts[i - 1]))
            return BAIL;
    }
    return cell_list(cuts, (size_t)parts - 1, call->arena);
}

/* The first of the commonest items. */
static struct value mode(const struct call *call) {
    struct value items = cursor_collect(call->arguments[0], call->arena);
    struct value counts = mapping_new(CELL_DICT, call->arena);
    struct value best = BAIL;
    int64_t most = 0;

    for (size_t i = 0; i < items.size; i++) {
        struct value count = mapping_get(counts, items.items[i], value_int(0));

        if (is_bail(count) ||
            !mapping_put(cell_of(counts), items.items[i], value_int(count.integer + 1)))
            return BAIL;
    }
    counts = cell_open(counts);
    for (size_t i = 0; i < counts.size; i++) {
        if (counts.items[2 * i + 1].integer > most) {
            best = counts.items[2 * i];
            most = counts.items[2 * i + 1].integer;
        }
    }
    return best;
}

const struct primitive statistics_primitives[] = {
    {"fsum", ".", float_sum, false},
    {"fmean", ".", float_sum, true},
    {"mean", ".", mean, 0},
    {"variance", ".i", spread, EXACT_NUMBER},
    {"stdev", ".i", spread, EXACT_ROOT},
    {"median", ".", median, MEDIAN_BETWEEN},
    {"median_low", ".", median, MEDIAN_LOW},
    {"median_high", ".", median, MEDIAN_HIGH},
    {"quantiles_exclusive", ".i", quantiles, false},
    {"quantiles_inclusive", ".i", quantiles, true},
    {"mode", ".", mode, 0},
    {0},
};
