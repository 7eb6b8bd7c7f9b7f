#include "shuffle/order.h"

#include <math.h>

#include "record/codec.h"
#include "record/host.h"
#include "shuffle/directory.h"

enum comparison {
    LESS = -1,
    EQUAL,
    GREATER,
    ASK_PYTHON /* objects, and types that may have no order between them */
};

#define COMPARE(a, b) ((enum comparison)(((a) > (b)) - ((a) < (b))))

static bool is_sequence(const struct value *value) {
    return value->kind == VALUE_TUPLE || value->kind == VALUE_LIST;
}

static bool is_number(const struct value *value) {
    return value->kind == VALUE_INT || value->kind == VALUE_FLOAT || value->kind == VALUE_BOOL;
}

static bool is_text(const struct value *value) {
    return value->kind == VALUE_STR || value->kind == VALUE_BYTES;
}

static bool load_objects(struct value *value, struct arena *arena, struct error *error) {
    if (value->kind == VALUE_PICKLED)
        return host_unbox(value, arena, error);
    if (is_sequence(value))
        for (size_t i = 0; i < value->size; i++)
            if (!order_is_flat(&value->items[i]) && !load_objects(&value->items[i], arena, error))
                return false;
    return true;
}

bool order_decode(struct slice *in, struct arena *arena, struct value *key, struct error *error) {
    if (!codec_decode(in, arena, key))
        return piece_damaged(error);
    return order_is_flat(key) || load_objects(key, arena, error);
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
    if (is_number(a) && is_number(b))
        return compare_numbers(a, b);
    if (!is_sequence(a) || a->kind != b->kind)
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
    return comparison != ASK_PYTHON || host_less(*a, *b, less, error);
}

/* Any key without a useful prefix has the same one as every other, which settles nothing. */
struct prefix order_prefix(const struct value *key) {
    struct prefix prefix = {0};

    if (is_sequence(key) && key->size) {
        prefix.family = (unsigned)key->kind * VALUE_PRIVATE;
        key = &key->items[0];
    }

    if (is_text(key)) {
        size_t rest = key->size - MIN(key->size, sizeof(uint64_t));

        prefix.family += key->kind;
        prefix.bits = (unsigned __int128)order_word_of_text(key->text, key->size) << 64 |
                      order_word_of_text(key->text + sizeof(uint64_t), rest);
    } else if (is_number(key)) {
        /* Rounding may make large ints equal, but never swaps them. */
        prefix.family += VALUE_FLOAT;
        prefix.bits =
            order_word_of_float(key->kind == VALUE_FLOAT ? key->real : (double)key->integer);
    }
    return prefix;
}
