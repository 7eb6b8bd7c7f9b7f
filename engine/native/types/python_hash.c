/*
 * Ints, texts and tuples are hashed here, and Python is asked about the rest. It is also asked
 * about one sample of these, so one that is built or started otherwise is asked every time.
 */
#include "native/types/python_hash.h"

#include <stdlib.h>

#include "native/types/utf8.h"
#include "record/cpython.h"

enum {
    MOST_SHORT = 256 /* bytes of UTF-8 */
};

static const int64_t MODULUS = (INT64_C(1) << 61) - 1; /* sys.hash_info.modulus */

/* Those of xxHash, one of whose rounds mixes each item into a tuple's hash. */
static const uint64_t PRIME_1 = UINT64_C(11400714785074694791),
                      PRIME_2 = UINT64_C(14029467366897019727),
                      PRIME_5 = UINT64_C(2870177450012600261);
static const uint64_t LENGTH_SALT = 3527539;

static inline uint64_t rotate(uint64_t bits, unsigned places) {
    return bits << places | bits >> (64 - places);
}

HOT void sip_round(uint64_t *v) {
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

HOT void sip_absorb(uint64_t *v, uint64_t word) {
    v[3] ^= word;
    sip_round(v);
    v[0] ^= word;
}

/* SipHash-1-3 with a key of zeros, which is what PYTHONHASHSEED=0 chooses. */
static uint64_t hash_bytes(const char *data, size_t size) {
    uint64_t v[] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
    size_t at = 0;

    for (; at + WORD_BYTES <= size; at += WORD_BYTES)
        sip_absorb(v, word_at(data + at));
    sip_absorb(v, word_start(data + at, size - at) | (uint64_t)size << 56);
    v[2] ^= 0xff;
    sip_round(v);
    sip_round(v);
    sip_round(v);
    return size ? v[0] ^ v[1] ^ v[2] ^ v[3] : 0;
}

/* Python hashes characters as it stores them: in one, two or four bytes, as the widest needs. */
static uint64_t hash_wide_text(struct value text) {
    static char few[sizeof(uint32_t) * MOST_SHORT + WORD_BYTES];
    char *units = text.size <= MOST_SHORT
                      ? few
                      : memory_resize(NULL, (size_t)text.size + WORD_BYTES, sizeof(uint32_t));
    uint32_t all = 0;
    size_t size = 0;

    for (size_t at = 0; at < text.size;)
        all |= utf8_take(text.text, &at);
    for (size_t at = 0, width = all > UINT16_MAX  ? 4
                                : all > UINT8_MAX ? 2
                                                  : 1;
         at < text.size; size += width) {
        uint64_t code = htole64(utf8_take(text.text, &at));

        memcpy(units + size, &code, sizeof code);
    }

    uint64_t hash = hash_bytes(units, size);
    if (units != few)
        free(units);
    return hash;
}

static bool ask_python(struct value value, int64_t *hash) {
    struct error error; /* it is met again when Python does the whole operation */

    return cpython_hash(value, hash, &error);
}

static bool compute(struct value value, int64_t *hash);

static bool hash_tuple(struct value tuple, int64_t *hash) {
    uint64_t state = PRIME_5;

    for (size_t i = 0; i < tuple.size; i++) {
        if (!compute(tuple.items[i], hash))
            return false;
        state = rotate(state + (uint64_t)*hash * PRIME_2, 31) * PRIME_1;
    }
    *hash = (int64_t)(state + (tuple.size ^ PRIME_5 ^ LENGTH_SALT));
    return *hash != -1 || ask_python(tuple, hash);
}

static bool compute(struct value value, int64_t *hash) {
    if (is_integer(value))
        *hash =
            value.integer >= 0 && value.integer < MODULUS ? value.integer : value.integer % MODULUS;
    else if (value.kind == VALUE_STR && !utf8_is_ascii(value))
        *hash = (int64_t)hash_wide_text(value);
    else if (value_has(value, KIND_TEXT))
        *hash = (int64_t)hash_bytes(value.text, value.size);
    else
        return (value.kind == VALUE_TUPLE ? hash_tuple : ask_python)(value, hash);
    *hash -= *hash == -1; /* which stands for an error */
    return true;
}

static bool agrees_with_python(void) {
    static const char text[16 + MEMORY_PADDING] = "a sample \u20ac";
    struct value items[] = {value_str(text, 1, 0), value_str(text, strlen(text), 0),
                            value_int(INT64_MIN)};
    struct value sample = value_items(VALUE_TUPLE, items, COUNT_OF(items));
    int64_t ours, theirs;

    return compute(sample, &ours) && ask_python(sample, &theirs) && ours == theirs;
}

bool python_hash(struct value value, int64_t *hash) {
    static bool (*method)(struct value, int64_t *);

    if (UNLIKELY(!method))
        method = agrees_with_python() ? compute : ask_python;
    return method(value, hash);
}
