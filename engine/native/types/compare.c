/* Compares values. Cells can hold themselves, so every walk counts its depth. */
#include "native/types/compare.h"

#include <math.h>
#include <xxhash.h>

#include "native/types/collections.h"
#include "native/types/decimal.h"
#include "native/types/instance.h"
#include "native/types/ip_address.h"
#include "native/types/mapping.h"
#include "native/types/python_hash.h"
#include "native/types/sequence.h"
#include "native/types/set.h"
#include "native/types/utf8.h"
#include "native/vm/memo.h"

enum {
    LONGEST_HASHED_ANEW = 1024
};

#define ORDER_OF(a, b) ((a) < (b) ? ORDER_LESS : (a) > (b) ? ORDER_GREATER : ORDER_EQUAL)

_Static_assert(ORDER_LESS == 0 && 2 * ORDER_EQUAL == ORDER_GREATER,
               "a subtraction turns an order round");

static const double INTEGER_LIMIT = 0x1p63;

enum answer compare_truth(struct value value) {
    switch (value.kind) {
    case VALUE_NONE:
        return ANSWER_NO;
    case VALUE_BOOL:
    case VALUE_INT:
    case VALUE_TIMEDELTA:
        return answer_of(value.integer);
    case VALUE_DECIMAL:
        return answer_of(value.integer || value.size);
    case VALUE_FLOAT:
        return answer_of(value.real != 0);
    case VALUE_STR:
        return answer_of(value.size);
    case VALUE_DATE:
    case VALUE_DATETIME:
    case VALUE_MATCH:
        return ANSWER_YES;
    case VALUE_INSTANCE:
        if (shape_of(value)->kind == SHAPE_MEMBER)
            return ANSWER_YES;
        /* fallthrough */
    default:
        if (value.kind == VALUE_CELL && cell_of(value)->state == CELL_JSON)
            return answer_of(cell_of(value)->content.size);
        value = sequence_length(value);
        return is_bail(value) ? ANSWER_BAIL : answer_of(value.integer);
    }
}

/* Python compares these exactly, without rounding the integer. */
static enum order order_mixed(int64_t integer, double real) {
    if (real >= INTEGER_LIMIT || real < -INTEGER_LIMIT)
        return real > 0 ? ORDER_LESS : ORDER_GREATER;

    int64_t whole = (int64_t)real;
    return integer != whole ? ORDER_OF(integer, whole) : ORDER_OF((double)whole, real);
}

static bool is_nan(struct value value) {
    return value.kind == VALUE_FLOAT && isnan(value.real);
}

static enum order order_numbers(struct value a, struct value b) {
    if (is_nan(a) || is_nan(b))
        return ORDER_NAN;
    if (is_integer(a))
        return is_integer(b) ? ORDER_OF(a.integer, b.integer) : order_mixed(a.integer, b.real);
    if (is_integer(b))
        return ORDER_GREATER - order_mixed(b.integer, a.real);
    return ORDER_OF(a.real, b.real);
}

static enum answer equal(struct value a, struct value original, int depth);

static inline enum answer same(struct value a, struct value b, int depth) {
    if (a.kind == VALUE_STR && b.kind == VALUE_STR)
        return answer_of(utf8_equal(a, b));
    if (a.kind == VALUE_INT && b.kind == VALUE_INT)
        return answer_of(a.integer == b.integer);
    if (a.kind == VALUE_CELL && b.kind == VALUE_CELL && cell_of(a) == cell_of(b))
        return ANSWER_YES;
    return is_nan(a) && is_nan(b) ? ANSWER_BAIL : equal(a, b, depth);
}

static enum answer equal_items(struct value a, struct value b, int depth) {
    enum answer answer = ANSWER_YES;

    for (size_t i = 0; i < MIN(a.size, b.size) && answer == ANSWER_YES; i++)
        answer = same(a.items[i], b.items[i], depth + 1);
    return answer == ANSWER_YES ? answer_of(a.size == b.size) : answer;
}

/* `a` is opened and `b` is not, so that its index serves. */
static enum answer equal_entries(struct value a, struct value b, int depth) {
    struct value others = cell_open(b);
    enum answer answer = answer_of(a.size == others.size);

    for (size_t i = 0; i < a.size && answer == ANSWER_YES; i++) {
        int64_t found = mapping_find(b, a.items[2 * i]);

        if (found < 0)
            return found == MAPPING_ABSENT ? ANSWER_NO : ANSWER_BAIL;
        if (a.kind != VALUE_SET)
            answer = same(a.items[2 * i + 1], others.items[2 * found + 1], depth + 1);
    }
    return answer;
}

static bool has_contents(struct value opened) {
    return value_has(opened, KIND_BUILT_IN) || opened.kind == VALUE_SET;
}

/* Whether it is equal to just the instances that have the same shape and equal fields. */
static bool is_value_instance(struct value value) {
    return value.kind == VALUE_INSTANCE && shape_of(value)->kind != SHAPE_OBJECT;
}

static enum answer equal(struct value a, struct value original, int depth) {
    struct value b = instance_as_tuple(cell_open(original));

    a = instance_as_tuple(cell_open(a));
    if (is_value_instance(a) && is_value_instance(b) && a.flags == b.flags &&
        depth < VALUE_MOST_DEPTH)
        return shape_of(a)->kind == SHAPE_MEMBER ? ANSWER_YES : equal_items(a, b, depth);
    if ((is_value_instance(a) || is_value_instance(b)) && a.flags != b.flags && a.kind == b.kind &&
        shape_of(a)->kind == shape_of(b)->kind)
        return shape_of(a)->kind == SHAPE_VALUE ? ANSWER_BAIL : ANSWER_NO;
    if ((is_value_instance(a) && is_scalar(b)) || (is_scalar(a) && is_value_instance(b)))
        return ANSWER_NO;
    if (is_number(a) && is_number(b))
        return answer_of(order_numbers(a, b) == ORDER_EQUAL);
    if (a.kind == VALUE_MATCH && b.kind == VALUE_NONE)
        return ANSWER_NO;
    if (!has_contents(a) || !has_contents(b) || depth == VALUE_MOST_DEPTH)
        return ANSWER_BAIL;
    if (value_is_time(a))
        return answer_of(times_are_comparable(a, b) && a.integer == b.integer);
    if (either_is_decimal(a, b) && (a.kind == b.kind || is_number(a) || is_number(b))) {
        enum order order = decimal_order(a, b);

        return order == ORDER_BAIL ? ANSWER_BAIL : answer_of(order == ORDER_EQUAL);
    }
    if (a.kind != b.kind || a.kind == VALUE_NONE)
        return answer_of(a.kind == b.kind);
    if (is_scalar(a))
        return answer_of(utf8_equal(a, b));
    if (a.kind == VALUE_LIST && a.size != b.size)
        return ANSWER_NO;
    return is_sequence(a) ? equal_items(a, b, depth) : equal_entries(a, original, depth);
}

enum answer compare_equal(struct value a, struct value b) {
    return equal(a, b, 0);
}

enum answer compare_same(struct value a, struct value b) {
    return a.kind == VALUE_TUPLE && b.kind == VALUE_TUPLE ? equal_items(a, b, 0) : same(a, b, 0);
}

/* A set is less than those that hold it and more. */
static enum order order_sets(struct value a, struct value b) {
    size_t sizes[] = {cell_open(a).size, cell_open(b).size};
    struct value part = cell_open(sizes[0] > sizes[1] ? b : a);

    for (size_t i = 0; i < part.size; i++) {
        int64_t found = mapping_find(sizes[0] > sizes[1] ? a : b, part.items[2 * i]);

        if (found < 0)
            return found == MAPPING_ABSENT ? ORDER_NAN : ORDER_BAIL;
    }
    return ORDER_OF(sizes[0], sizes[1]);
}

static enum order order(struct value a, struct value b, int depth) {
    if (cell_open(a).kind == VALUE_SET && cell_open(b).kind == VALUE_SET)
        return order_sets(a, b);
    a = instance_as_tuple(cell_open(a));
    b = instance_as_tuple(cell_open(b));
    if (is_number(a) && is_number(b))
        return order_numbers(a, b);
    if (value_is_time(a))
        return times_are_comparable(a, b) ? ORDER_OF(a.integer, b.integer) : ORDER_BAIL;
    if (either_is_decimal(a, b))
        return decimal_order(a, b);
    if (ip_is_known(a) && b.kind == a.kind && b.flags == a.flags)
        a.kind = b.kind = VALUE_TUPLE;
    if (a.kind != b.kind || !(value_has(a, KIND_TEXT) || is_sequence(a)) ||
        depth == VALUE_MOST_DEPTH)
        return ORDER_BAIL;

    size_t common = MIN(a.size, b.size);
    if (is_scalar(a)) {
        int difference = memcmp(a.text, b.text, common);

        return difference ? ORDER_OF(difference, 0) : ORDER_OF(a.size, b.size);
    }
    for (size_t i = 0; i < common; i++) {
        enum answer answer = same(a.items[i], b.items[i], depth + 1);

        if (answer != ANSWER_YES)
            return answer == ANSWER_NO ? order(a.items[i], b.items[i], depth + 1) : ORDER_BAIL;
    }
    return ORDER_OF(a.size, b.size);
}

enum order compare_order(struct value a, struct value b) {
    if (a.kind == VALUE_STR && b.kind == VALUE_STR && a.size && b.size && *a.text != *b.text)
        return (unsigned char)*a.text < (unsigned char)*b.text ? ORDER_LESS : ORDER_GREATER;
    return order(a, b, 0);
}

static uint64_t mix(uint64_t bits) {
    unsigned __int128 product = (unsigned __int128)(bits + 1) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_integer(int64_t integer) {
    return mix(mix((uint64_t)integer));
}

static __attribute__((noinline)) uint64_t hash_long_text(struct value text) {
    uint64_t *known = text.size > LONGEST_HASHED_ANEW
                          ? memo_get(MEMO_HASH, text.text, text.size, sizeof *known)
                          : NULL;

    if (known && !*known)
        *known = XXH3_64bits(text.text, text.size);
    return known ? *known : XXH3_64bits(text.text, text.size);
}

HOT uint64_t hash_text(struct value text) {
    if (text.size > 2 * WORD_BYTES)
        return hash_long_text(text);
    if (text.size < WORD_BYTES)
        return mix(mix(word_start(text.text, text.size) | (uint64_t)text.size << 56));
    return mix(mix(word_at(text.text)) + word_at(text.text + text.size - WORD_BYTES) + text.size);
}

static bool hash_value(struct value value, uint64_t *hash, int depth) {
    switch (value.kind) {
    case VALUE_NONE:
        *hash = 0;
        return true;
    case VALUE_FLOAT:
        if (value.real >= -INTEGER_LIMIT && value.real < INTEGER_LIMIT &&
            value.real == (double)(int64_t)value.real)
            value = value_int((int64_t)value.real);
        /* fallthrough */
    case VALUE_BOOL:
    case VALUE_INT:
    case CASE_TIME:
        *hash = hash_integer(value.integer);
        return !is_nan(value);
    case VALUE_DECIMAL:
        value = decimal_canonical(value);
        if (value.kind != VALUE_DECIMAL)
            return hash_value(value, hash, depth);
        *hash = mix(mix((uint64_t)value.integer) + value.flags);
        return true;
    case VALUE_STR:
    case VALUE_BYTES:
        *hash = hash_text(value);
        return true;
    case VALUE_INSTANCE:
        if (shape_of(value)->kind == SHAPE_OBJECT)
            return false;
        /* fallthrough */
    case VALUE_TUPLE:
        *hash = value.size;
        for (size_t i = 0; i < value.size; i++) {
            uint64_t part;

            if (value.items[i].kind == VALUE_STR)
                part = hash_text(value.items[i]);
            else if (depth == VALUE_MOST_DEPTH || !hash_value(value.items[i], &part, depth + 1))
                return false;
            *hash = mix(*hash) + part;
        }
        return true;
    default:
        return false;
    }
}

bool compare_hash(struct value value, uint64_t *hash) {
    if (value.kind != VALUE_STR && value.kind != VALUE_INT)
        return hash_value(value, hash, 0);
    *hash = value.kind == VALUE_STR ? hash_text(value) : hash_integer(value.integer);
    return true;
}

/* The object that a value is, if it is one. */
static const struct object *object_of(struct value value) {
    if (value.kind == VALUE_CELL && cell_of(value)->constant)
        return cell_of(value)->original;
    if (value.kind == VALUE_CELL && cell_of(value)->state == CELL_OBJECT)
        value = cell_of(value)->content;
    return value.kind == VALUE_OBJECT ? value.object : NULL;
}

static bool is_singleton(struct value value) {
    return value_has(value, KIND_SINGLETON) ||
           (value.kind == VALUE_INSTANCE && shape_of(value)->kind == SHAPE_MEMBER);
}

/* a is b, where one of them is None, a bool, an enum's member or an external. */
static struct value identical(const struct call *call) {
    struct value a = call->arguments[0], b = call->arguments[1];

    if (a.kind == VALUE_PICKLED || b.kind == VALUE_PICKLED)
        return BAIL;
    if (is_singleton(a) || is_singleton(b))
        return value_bool(a.kind == b.kind &&
                          (a.kind == VALUE_INSTANCE
                               ? a.flags == b.flags
                               : a.kind == VALUE_NONE || a.integer == b.integer));
    return object_of(a) || object_of(b) ? value_bool(object_of(a) == object_of(b)) : BAIL;
}

static struct value hash_exactly(const struct call *call) {
    uint64_t any;
    int64_t exact;

    return compare_hash(call->arguments[0], &any) && python_hash(call->arguments[0], &exact)
               ? value_int(exact)
               : BAIL;
}

/* A type's number is its kind, or one of these. */
enum {
    TYPE_COUNTER = VALUE_PRIVATE,
    TYPE_DEFAULTDICT,
    TYPE_DEQUE,
    TYPE_SET,
    TYPE_FROZENSET,
    TYPE_COUNT
};

#define TYPE_PATH(kind, type, traits, unused) [VALUE_##kind] = (type),
const char *const compare_type_paths[] = {[TYPE_COUNTER] = "collections:Counter",
                                          [TYPE_DEFAULTDICT] = "collections:defaultdict",
                                          [TYPE_DEQUE] = "collections:deque",
                                          [TYPE_SET] = "builtins:set",
                                          [TYPE_FROZENSET] = "builtins:frozenset",
                                          [TYPE_COUNT] = NULL,
                                          VALUE_KINDS(TYPE_PATH, )};

/* Whether its type has a bit in the mask, if that is a type that the machine has. A lazy cell need
 * not be opened. */
static struct value has_type(const struct call *call) {
    struct value value = call->arguments[0];
    int state = value.kind == VALUE_CELL ? cell_of(value)->state : CELL_LIST;

    if (state == CELL_FIELDS || state == CELL_WORDS || state == CELL_JSON)
        value.kind = state == CELL_JSON ? VALUE_DICT : VALUE_LIST;
    value = cell_open(value);

    unsigned type = value.kind;
    if (value.kind == VALUE_SET)
        type = value.flags & SET_FROZEN ? TYPE_FROZENSET : TYPE_SET;
    else if (value.kind == VALUE_DEQUE)
        type = TYPE_DEQUE;
    else if (value.kind == VALUE_SUBDICT && value.flags != SUBDICT_OTHER)
        type = value.flags == SUBDICT_COUNTER ? TYPE_COUNTER : TYPE_DEFAULTDICT;
    else if (!value_has(value, KIND_BUILT_IN))
        return BAIL;
    return value_bool(call->arguments[1].integer >> type & 1);
}

/* Whether a failure is one of those that have a bit in the mask. An exception object is Python's.
 */
static struct value is_raised(const struct call *call) {
    struct value failure = call->arguments[0];

    return is_bail(failure) ? value_bool(call->arguments[1].integer >> failure.flags & 1) : BAIL;
}

/* Fails as the enum raised that it is given. */
static struct value fail_as(const struct call *call) {
    return (struct value){.kind = VALUE_BAIL, .flags = (uint16_t)call->arguments[0].integer};
}

const struct primitive compare_primitives[] = {
    {"identical", "..", identical, 0}, {"hash", ".", hash_exactly, 0},
    {"has_type", ".i", has_type, 0},   {"is_raised", ".i", is_raised, 0},
    {"fail_as", "i", fail_as, 0},      {0},
};
