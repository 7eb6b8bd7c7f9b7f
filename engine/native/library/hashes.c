/* Nettle has the digests, with no set-up to pay on each short input, and ISA-L the checksums. */
#include "native/vm/primitive.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha3.h>

enum {
    ADLER_MODULUS = 65521,
    SHORT_DATA = 12 /* bytes; for so few, a table is quicker than setting up the vectors */
};

enum hash {
    HASH_MD5,
    HASH_SHA1,
    HASH_SHA224,
    HASH_SHA256,
    HASH_SHA384,
    HASH_SHA512,
    HASH_SHA3_224,
    HASH_SHA3_256,
    HASH_SHA3_384,
    HASH_SHA3_512,
    HASH_COUNT
};

static const struct nettle_hash *const HASHES[HASH_COUNT] = {
    [HASH_MD5] = &nettle_md5,           [HASH_SHA1] = &nettle_sha1,
    [HASH_SHA224] = &nettle_sha224,     [HASH_SHA256] = &nettle_sha256,
    [HASH_SHA384] = &nettle_sha384,     [HASH_SHA512] = &nettle_sha512,
    [HASH_SHA3_224] = &nettle_sha3_224, [HASH_SHA3_256] = &nettle_sha3_256,
    [HASH_SHA3_384] = &nettle_sha3_384, [HASH_SHA3_512] = &nettle_sha3_512};

/* The largest of each family. */
union context {
    struct md5_ctx md5;
    struct sha1_ctx sha1;
    struct sha512_ctx sha2;
    struct sha3_224_ctx sha3;
};

static const uint8_t *data_of(struct value bytes) {
    return (const uint8_t *)bytes.text;
}

/* The number of a hash, the data, and for an HMAC its key. */
static struct value digest(const struct call *call) {
    const struct value *given = call->arguments;

    ASSERT((uint64_t)given[0].integer < HASH_COUNT);

    const struct nettle_hash *hash = HASHES[given[0].integer];
    uint8_t *out = arena_allocate(call->arena, hash->digest_size);
    union context state, outer, inner;

    ASSERT(hash->context_size <= sizeof state);
    if (call->variant)
        hmac_set_key(&outer, &inner, &state, hash, given[2].size, data_of(given[2]));
    else
        hash->init(&state);
    hash->update(&state, given[1].size, data_of(given[1]));
    if (call->variant)
        hmac_digest(&outer, &inner, &state, hash, hash->digest_size, out);
    else
        hash->digest(&state, hash->digest_size, out);
    return value_bytes((struct slice){(char *)out, hash->digest_size});
}

static struct value crc(const struct call *call) {
    struct value data = call->arguments[0];
    uint32_t start = (uint32_t)call->arguments[1].integer;

    if (data.size <= SHORT_DATA)
        return value_int(crc32_gzip_refl_base(start, (uint8_t *)data.text, data.size));
    return value_int(crc32_gzip_refl(start, data_of(data), data.size));
}

static struct value adler(const struct call *call) {
    struct value data = call->arguments[0];
    uint32_t start = (uint32_t)call->arguments[1].integer;

    if (start >> 16 >= ADLER_MODULUS || (uint16_t)start >= ADLER_MODULUS)
        return BAIL;
    return value_int(isal_adler32(start, data_of(data), data.size));
}

const struct primitive hash_primitives[] = {
    {"digest", "ib", digest, false},
    {"keyed_digest", "ibb", digest, true},
    {"crc32", "bi", crc, 0},
    {"adler32", "bi", adler, 0},
    {0},
};
