/*
 * Finds a key's canonical form. Inside it, what has no native equal stands as a list of one number,
 * which no real key can hold: an object as its hash, and a NaN as a serial number.
 */
#include "shuffle/shuffle_key.h"

#include <math.h>
#include <xxhash.h>

#include "native/types/decimal.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "record/shape.h"

enum {
    DEEPEST_CANONICAL = VALUE_MOST_DEPTH / 2 /* tuples below this are treated as objects */
};

const uint64_t key_masks[4] = {UINT64_MAX, UINT64_MAX, 0, 0};

struct search {
    struct key_maker *maker;
    unsigned flags; /* KEY_OPAQUE, KEY_UNEQUAL */
    bool changed;
    struct error *error;
};

static bool make_canonical(struct search *search, struct value *value, unsigned depth);

static void substitute(struct search *search, struct value *value, unsigned flag, int64_t number) {
    *value = value_sequence(VALUE_LIST, 1, &search->maker->arena);
    value->items[0] = value_int(number);
    search->flags |= flag;
    search->changed = true;
}

static void make_float_canonical(struct search *search, struct value *value) {
    double real = value->real;

    if (isnan(real)) {
        substitute(search, value, KEY_UNEQUAL, search->maker->nans++);
    } else if (real >= -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real) {
        *value = value_int((int64_t)real);
        search->changed = true;
    }
}

/* An aware datetime is its instant in UTC. */
static void make_scalar_canonical(struct search *search, struct value *value) {
    struct value canonical = value->kind == VALUE_DECIMAL
                                 ? decimal_canonical(*value)
                                 : value_datetime(value->integer, 0, value->flags & DATETIME_AWARE);

    search->changed |= canonical.kind != value->kind || canonical.flags != value->flags ||
                       canonical.size != value->size;
    *value = canonical;
}

static bool make_items_canonical(struct search *search, struct value *value, unsigned depth) {
    const struct value *items = value->items;

    for (size_t i = 0; i < value->size; i++) {
        if (items[i].kind == VALUE_INT || (items[i].kind == VALUE_STR && depth < DEEPEST_CANONICAL))
            continue;
        if (value->items == items)
            value->items = arena_copy(&search->maker->arena, items, value->size * sizeof *items);
        if (!make_canonical(search, &value->items[i], depth + 1))
            return false;
    }
    return true;
}

static bool substitute_for_deep_tuple(struct search *search, struct value *value) {
    int64_t hash;

    if (!cpython_hash(*value, &hash, search->error))
        return false;
    task_metrics.hashed_objects = true;
    substitute(search, value, KEY_OPAQUE, hash);
    return true;
}

/* An enum's member is equal to itself alone, whatever its value. */
static bool make_fields_canonical(struct search *search, struct value *value, unsigned depth) {
    return shape_of(*value)->kind == SHAPE_MEMBER || make_items_canonical(search, value, depth);
}

/* From what keys.identify() says of an object: a description, and a tuple of fields. */
static bool make_twin_canonical(struct search *search, struct value *value,
                                const struct value *parts, unsigned depth) {
    const struct shape *shape = shape_intern(value_slice(parts[0]));

    if (!shape)
        return error_set(search->error, EIO, "the keys are of too many classes");
    *value = parts[1];
    value->kind = VALUE_INSTANCE;
    value->flags = shape->number;
    search->changed = true;
    return make_fields_canonical(search, value, depth);
}

static bool make_object_canonical(struct search *search, struct value *value, unsigned depth) {
    struct value answer;

    if (!cpython_call_named("rddfs.worker.keys", "identify", value, 1, &search->maker->arena,
                            &answer, search->error))
        return false;

    if (answer.kind != VALUE_TUPLE || answer.items[0].kind == VALUE_OBJECT)
        return substitute_for_deep_tuple(search, value);
    if (answer.size == 1) {
        *value = answer.items[0];
        search->changed = true;
        return make_canonical(search, value, depth);
    }
    if (answer.items[0].kind == VALUE_BYTES)
        return make_twin_canonical(search, value, answer.items, depth);
    task_metrics.hashed_objects |= !answer.items[1].integer;
    substitute(search, value, KEY_OPAQUE, answer.items[0].integer);
    return true;
}

static bool make_instance_canonical(struct search *search, struct value *value, unsigned depth) {
    if (shape_of(*value)->kind == SHAPE_OBJECT)
        return make_object_canonical(search, value, depth);
    if (!value_is_tuple(*value))
        return make_fields_canonical(search, value, depth);

    value->kind = VALUE_TUPLE;
    value->flags = 0;
    search->changed = true;
    return make_items_canonical(search, value, depth);
}

static bool make_canonical(struct search *search, struct value *value, unsigned depth) {
    if (depth > DEEPEST_CANONICAL)
        return substitute_for_deep_tuple(search, value);

    switch (value->kind) {
    case VALUE_NONE:
    case VALUE_INT:
    case VALUE_STR:
    case VALUE_BYTES:
    case VALUE_DATE:
    case VALUE_TIMEDELTA:
        return true;
    case VALUE_DATETIME:
    case VALUE_DECIMAL:
        make_scalar_canonical(search, value);
        return true;
    case VALUE_BOOL:
        *value = value_int(value->integer);
        search->changed = true;
        return true;
    case VALUE_FLOAT:
        make_float_canonical(search, value);
        return true;
    case VALUE_TUPLE:
        return make_items_canonical(search, value, depth);
    case VALUE_INSTANCE:
        return make_instance_canonical(search, value, depth);
    default:
        return make_object_canonical(search, value, depth);
    }
}

static struct slice long_bytes(const struct key *key) {
    return (struct slice){key->bytes, (uint32_t)key->tail};
}

uint64_t key_hash_long(const char *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

static void set_bytes(struct key *key, unsigned tag, struct slice bytes) {
    if (bytes.size <= KEY_SHORT_SIZE && (tag & ~KEY_FORM) == 0) {
        key_set_short(key, tag, bytes.data, bytes.size);
        return;
    }
    *key = (struct key){.bytes = bytes.data,
                        .tail = (uint64_t)(tag | KEY_LONG) << KEY_TAG_SHIFT | bytes.size};
    key->hash = key_hash(key);
}

static bool set_encoded(struct search *search, const struct value *canonical, struct key *key) {
    struct buffer *encoded = &search->maker->encoded;

    encoded->size = 0;
    if (!codec_encode(canonical, encoded, search->error))
        return false;
    if (encoded->size > UINT32_MAX)
        return error_set(search->error, EIO, "a key is larger than 4 GiB");

    set_bytes(key, KEY_ENCODED | search->flags, buffer_slice(encoded));
    if (key_is_long(key))
        key->bytes = arena_copy(&search->maker->arena, encoded->data, encoded->size);
    return true;
}

bool key_make_any(struct key_maker *maker, const struct value *value, struct key *key,
                  struct error *error) {
    struct search search = {.maker = maker, .error = error};
    struct value canonical = *value;

    if (!make_canonical(&search, &canonical, 0))
        return false;

    if (canonical.kind == VALUE_STR || canonical.kind == VALUE_BYTES)
        set_bytes(key, canonical.kind == VALUE_STR ? KEY_STR : KEY_BYTES, value_slice(canonical));
    else if (canonical.kind == VALUE_INT)
        key_set_int(key, canonical.integer);
    else if (!set_encoded(&search, &canonical, key))
        return false;

    key->original = search.changed ? value : NULL;
    return true;
}

/* All are encoded before any is read, since a load of bytes that were just stored would stall. */
size_t key_make_usual(struct key_maker *maker, const struct value *const *values, size_t count,
                      struct key *keys) {
    size_t made = 0;

    for (; made < count; made++) {
        const struct value *value = values[made];
        struct slice bytes = value->kind == VALUE_STR ? value_slice(*value)
                                                      : codec_encode_flat(value, &maker->arena);

        if (!bytes.size)
            break;
        keys[made].bytes = bytes.data;
        keys[made].tail = bytes.size;
    }
    for (size_t i = 0; i < made; i++)
        set_bytes(&keys[i], values[i]->kind == VALUE_STR ? KEY_STR : KEY_ENCODED,
                  (struct slice){keys[i].bytes, keys[i].tail});
    return made;
}

void key_maker_release(struct key_maker *maker) {
    arena_release(&maker->arena);
    buffer_release(&maker->encoded);
}

bool key_equal(const struct key *a, const struct key *b, bool *equal, struct error *error) {
    if (!key_is_long(a) || a->tail != b->tail) {
        *equal = a->tail == b->tail && a->head == b->head;
        return true;
    }

    *equal = !key_is_unequal(a) && slice_equal(long_bytes(a), long_bytes(b));
    if (*equal && (key_tag(a) & KEY_OPAQUE))
        return cpython_equal(*a->original, *b->original, equal, error);
    return true;
}

bool key_value(const struct key *key, struct arena *arena, struct value *value,
               struct error *error) {
    unsigned form = key_tag(key) & KEY_FORM;

    if (key->original || form == KEY_INT) {
        *value = key->original ? *key->original : value_int(zigzag_decode(key->head));
        return true;
    }

    struct slice bytes = long_bytes(key);
    uint16_t flags = 0;
    if (!key_is_long(key)) {
        const uint64_t top_bits = 0x8080808080808080;
        uint64_t words[] = {key->head, key->tail};

        bytes.data = arena_copy(arena, words, sizeof words);
        bytes.size = key_tag(key) & KEY_SHORT_SIZE;
        flags = (key->head | key->tail) & top_bits ? 0 : VALUE_ASCII;
    }

    if (form == KEY_ENCODED)
        return codec_decode(&bytes, arena, value) ||
               error_set(error, EIO, "a key in a shuffle is damaged");
    *value = value_str(bytes.data, bytes.size, form == KEY_STR ? flags : 0);
    value->kind = form == KEY_STR ? VALUE_STR : VALUE_BYTES;
    return true;
}
