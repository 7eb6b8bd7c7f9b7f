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

struct hasher {
    XXH3_state_t *state;
    uint64_t left;               /* of the span in hand */
    bool is_by_spans, has_bytes; /* the second is of that span */
    struct digest spans;         /* those before it, joined */
};

struct hasher *hasher_new(void) {
    struct hasher *hasher = NEW(struct hasher);

    *hasher = (struct hasher){.state = XXH3_createState(), .left = UINT64_MAX};
    if (!hasher->state)
        abort();
    XXH3_128bits_reset(hasher->state);
    return hasher;
}

struct hasher *hasher_new_by_spans(uint64_t offset) {
    struct hasher *hasher = hasher_new();

    hasher->is_by_spans = true;
    hasher->left = DIGEST_SPAN - offset % DIGEST_SPAN;
    return hasher;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size) {
    for (size_t done = 0, taken; done < size; done += taken) {
        taken = MIN(size - done, hasher->left);
        XXH3_128bits_update(hasher->state, (const char *)data + done, taken);
        hasher->has_bytes = true;
        hasher->left -= taken;
        if (!hasher->left) {
            hasher->spans = hasher_digest(hasher);
            hasher->left = DIGEST_SPAN;
            hasher->has_bytes = false;
            XXH3_128bits_reset(hasher->state);
        }
    }
}

struct digest hasher_digest(const struct hasher *hasher) {
    struct digest last = from_library(XXH3_128bits_digest(hasher->state));

    if (!hasher->is_by_spans)
        return last;
    return hasher->has_bytes ? digest_join(hasher->spans, last) : hasher->spans;
}

void hasher_free(struct hasher *hasher) {
    XXH3_freeState(hasher->state);
    free(hasher);
}
