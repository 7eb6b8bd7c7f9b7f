#include "shuffle/order.h"

#include <math.h>

#include "native/types/decimal.h"
#include "record/cpython.h"
#include "record/shape.h"

enum comparison {
    LESS = -1,
    EQUAL,
    GREATER,
    ASK_PYTHON /* objects, and types that may have no order between them */
};

#define COMPARE(a, b) ((enum comparison)(((a) > (b)) - ((a) < (b))))

static bool is_text(const struct value *value) {
    return value->kind == VALUE_STR || value->kind == VALUE_BYTES;
}

bool order_load_objects(struct value *value, struct arena *arena, struct error *error) {
    if (value->kind == VALUE_PICKLED && !cpython_unbox(value, arena, error))
        return false;
    if (value->kind == VALUE_INSTANCE) {
        if (!value_is_tuple(*value))
            return cpython_box(value, arena, error);
        *value = (struct value){.kind = VALUE_TUPLE, .size = value->size, .items = value->items};
    }
    if (is_sequence(*value))
        for (size_t i = 0; i < value->size; i++)
            if (!is_scalar(value->items[i]) && !order_load_objects(&value->items[i], arena, error))
                return false;
    return true;
}

/* Exact, where converting the int would round it. */
static enum comparison compare_int_with_float(int64_t integer, double real) {
    if (isnan(real) || real >= 0x1p63)
        return LESS;
    if ((double)integer != real)
        return COMPARE((double)integer, real);
    return COMPARE(integer, (int64_t)real);
}

static enum comparison compare_numbers(const struct value *a, const struct value *b) {
    if (a->kind != VALUE_FLOAT)
        return b->kind != VALUE_FLOAT ? COMPARE(a->integer, b->integer)
                                      : compare_int_with_float(a->integer, b->real);
    if (b->kind != VALUE_FLOAT)
        return (enum comparison)(-compare_int_with_float(b->integer, a->real));
    return COMPARE(order_word_of_float(a->real), order_word_of_float(b->real));
}

/* UTF-8 sorts as its code points do. */
static enum comparison compare_texts(const struct value *a, const struct value *b) {
    int difference = memcmp(a->text, b->text, MIN(a->size, b->size));

    return difference ? COMPARE(difference, 0) : COMPARE(a->size, b->size);
}

static enum comparison compare(const struct value *a, const struct value *b) {
    if (is_text(a) && a->kind == b->kind)
        return compare_texts(a, b);
    if (is_number(*a) && is_number(*b))
        return compare_numbers(a, b);
    if (value_is_time(*a))
        return times_are_comparable(*a, *b) ? COMPARE(a->integer, b->integer) : ASK_PYTHON;
    if (either_is_decimal(*a, *b)) {
        enum order order = decimal_order(*a, *b);

        return order == ORDER_BAIL ? ASK_PYTHON : COMPARE(order, ORDER_EQUAL);
    }
    if (!is_sequence(*a) || a->kind != b->kind)
        return ASK_PYTHON;

    for (size_t i = 0; i < MIN(a->size, b->size); i++) {
        if (a->items[i].kind == VALUE_NONE && b->items[i].kind == VALUE_NONE)
            continue; /* they have no order, but Python first asks whether they are equal */

        enum comparison items = compare(&a->items[i], &b->items[i]);
        if (items != EQUAL)
            return items;
    }
    return COMPARE(a->size, b->size);
}

bool order_less(const struct value *a, const struct value *b, bool *less, struct error *error) {
    enum comparison comparison = compare(a, b);

    *less = comparison == LESS;
    return comparison != ASK_PYTHON || cpython_less(*a, *b, less, error);
}

/* Values of one family can be compared by their words. The rest all have the same word. */
static unsigned family_of(const struct value *value) {
    if (value_is_time(*value)) /* an aware datetime borrows a kind that has no family */
        return value->flags & DATETIME_AWARE ? VALUE_DICT : value->kind;
    return is_text(value) ? value->kind : is_number(*value) ? VALUE_FLOAT : VALUE_NONE;
}

/* Rounding may make large ints equal, but never swaps them. */
static uint64_t word_of(const struct value *value) {
    if (is_text(value))
        return order_word_of_step(value->text, value->size);
    if (value_is_time(*value))
        return order_word_of_int(value->integer);
    return is_number(*value) ? order_word_of_float(real_of(*value)) : 0;
}

/* The first field's word; then more of its text, or the next field if that word said it all. */
void order_prefix(const struct value *key, bool descending, struct prefix *prefix) {
    static const struct value nothing;
    const struct value *first = key, *second = &nothing;
    unsigned family = 0;
    uint64_t low = 0;

    if (is_sequence(*key) && key->size) {
        first = &key->items[0];
        second = key->size > 1 ? &key->items[1] : second;
        family = (key->kind * VALUE_PRIVATE + family_of(second)) * VALUE_PRIVATE;
    }

    if (is_text(first) && first->size > TEXT_STEP)
        low = order_word_of_text(first->text + TEXT_STEP, first->size - TEXT_STEP);
    else if (is_text(first) || value_is_time(*first) ||
             (is_number(*first) && fabs(real_of(*first)) < 0x1p53))
        low = word_of(second);

    uint64_t flip = descending ? UINT64_MAX : 0;
    prefix->bits = (unsigned __int128)(word_of(first) ^ flip) << 64 | (low ^ flip);
    prefix->family = family + family_of(first);
}
