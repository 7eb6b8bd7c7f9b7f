#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* Where the library can pick its vector width at run time, this header redirects the calls. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

static struct digest from_library(XXH128_hash_t hash) {
    return (struct digest){hash.low64, hash.high64};
}

struct digest digest_of(struct slice bytes) {
    return from_library(XXH3_128bits(bytes.data, bytes.size));
}

struct digest_text digest_hex(struct digest digest) {
    struct digest_text hex;

    snprintf(hex.text, sizeof hex.text, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
    return hex;
}

struct digest digest_join(struct digest first, struct digest second) {
    struct digest both[] = {first, second};

    return from_library(XXH3_128bits(both, sizeof both));
}

struct digest digest_join_number(struct digest first, uint64_t number) {
    return digest_join(first, (struct digest){number, 0});
}

struct digest digest_join_text(struct digest first, const char *text) {
    return digest_join(first, digest_of(slice_of(text)));
}

struct hasher *hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();

    if (!state)
        abort();
    XXH3_128bits_reset(state);
    return (struct hasher *)state;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size) {
    XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}

struct digest hasher_digest(const struct hasher *hasher) {
    return from_library(XXH3_128bits_digest((const XXH3_state_t *)hasher));
}

void hasher_free(struct hasher *hasher) {
    XXH3_freeState((XXH3_state_t *)hasher);
}
