/*
 * Keys as Python's dict sees them. Each has canonical bytes, which are equal for equal keys: 1, 1.0
 * and True are all the int 1, and a named tuple is the plain one. Two words hold them:
 *
 *     short:  | up to 15 bytes, then zeros          | tag: form, size      |
 *     long:   | pointer           | size:4 zeros:3  | tag: form, KEY_LONG  |
 */
#pragma once

#include "base/swar.h"
#include "base/varint.h"
#include "record/stream.h"

enum key_tag {
    KEY_SHORT_SIZE = 0x0f,
    KEY_STR = 0x00,
    KEY_BYTES = 0x10,
    KEY_INT = 0x20,     /* zigzag, without its leading zeros */
    KEY_ENCODED = 0x30, /* anything else, by the codec */
    KEY_FORM = 0x30,
    KEY_LONG = 0x40,
    KEY_HAS_ORIGINAL = 0x80, /* only where it is stored */

    /* Only with KEY_LONG. */
    KEY_OPAQUE = 0x01, /* an object stands as its hash, so equal bytes still need Python's == */
    KEY_UNEQUAL = 0x02 /* holds a NaN, and equals no key */
};

enum {
    KEY_TAG_SHIFT = 56
};

struct key {
    union {
        uint64_t head;
        const char *bytes; /* of a long key */
    };
    uint64_t tail;
    uint64_t hash;
    const struct value *original; /* NULL if the bytes give back exactly the key as it was */
};

static inline unsigned key_tag(const struct key *key) {
    return (unsigned)(key->tail >> KEY_TAG_SHIFT);
}

static inline bool key_is_long(const struct key *key) {
    return key_tag(key) & KEY_LONG;
}

static inline bool key_is_unequal(const struct key *key) {
    return key_is_long(key) && (key_tag(key) & KEY_UNEQUAL);
}

uint64_t key_hash_long(const char *bytes, size_t size);

/* Works out key->hash. */
static inline uint64_t key_hash(const struct key *key) {
    return key_is_long(key) ? key_hash_long(key->bytes, (uint32_t)key->tail)
                            : word_mix(key->head, key->tail);
}

/* Sixteen bytes of ones, then as many of zeros: a mask for any size, without a branch. */
extern const uint64_t key_masks[4];

/* Reads sixteen bytes, whatever the size. */
static inline void key_set_short(struct key *key, unsigned form, const char *data, size_t size) {
    uint64_t words[2], masks[2];

    memcpy(words, data, sizeof words);
    memcpy(masks, (const char *)key_masks + sizeof masks - size, sizeof masks);
    key->head = words[0] & masks[0];
    key->tail = (words[1] & masks[1]) | (uint64_t)(form | size) << KEY_TAG_SHIFT;
    key->hash = word_mix(key->head, key->tail);
    key->original = NULL;
}

static inline void key_set_int(struct key *key, int64_t integer) {
    uint64_t head = zigzag_encode(integer);
    uint64_t size = 8 - (unsigned)__builtin_clzll(head | 1) / 8;

    *key = (struct key){.head = head, .tail = (KEY_INT | size) << KEY_TAG_SHIFT};
    key->hash = word_mix(key->head, key->tail);
}

/* Zeroed, a maker is ready. Its keys last until its arena is reset, or their values die. */
struct key_maker {
    struct arena arena;
    struct buffer encoded;
    int64_t nans; /* numbered, to spread them */
};

void key_maker_release(struct key_maker *maker);

bool key_make_any(struct key_maker *maker, const struct value *value, struct key *key,
                  struct error *error);

/* False unless it is an int or a short str. */
static inline bool key_make_short(const struct value *value, struct key *key) {
    if (LIKELY(value->kind == VALUE_STR && value->size <= KEY_SHORT_SIZE))
        key_set_short(key, KEY_STR, value->text, value->size);
    else if (value->kind == VALUE_INT)
        key_set_int(key, value->integer);
    else
        return false;
    return true;
}

/* Makes the keys for as long as they are strs, dates or flat tuples, and says how many those are.
 */
size_t key_make_usual(struct key_maker *maker, const struct value *const *values, size_t count,
                      struct key *keys);

/* Fails as hash() does, for a list say. */
static inline bool key_make(struct key_maker *maker, const struct value *value, struct key *key,
                            struct error *error) {
    return key_make_short(value, key) || key_make_any(maker, value, key, error);
}

bool key_equal(const struct key *a, const struct key *b, bool *equal, struct error *error);

/* The key as the user had it. It may point into the arena and to where the key points. */
bool key_value(const struct key *key, struct arena *arena, struct value *value,
               struct error *error);
