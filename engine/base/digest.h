/* XXH3-128 fingerprints, which name everything that is cached. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct digest {
    uint64_t low, high;
};

struct digest_text {
    char text[33];
};

struct digest digest_of(struct slice bytes);
struct digest_text digest_hex(struct digest digest);

/* Chains: the result depends on every part and on their order. */
struct digest digest_join(struct digest first, struct digest second);
struct digest digest_join_number(struct digest first, uint64_t number);
struct digest digest_join_text(struct digest first, const char *text);

static inline bool digest_equal(struct digest a, struct digest b) {
    return a.low == b.low && a.high == b.high;
}

/* The zero digest stands for "not known". */
static inline bool digest_known(struct digest digest) {
    return digest.low || digest.high;
}

/* Gives digest_of() for bytes that come in pieces. */
struct hasher;

struct hasher *hasher_new(void);

enum {
    DIGEST_SPAN = 128 << 10
};

/*
 * One for the bytes of a file from `offset` on, which joins the digests of the spans that they lie
 * in. Whoever remembers those can work out the same for any range by reading only its two ends.
 */
struct hasher *hasher_new_by_spans(uint64_t offset);

void hasher_add(struct hasher *hasher, const void *data, size_t size);
struct digest hasher_digest(const struct hasher *hasher);
void hasher_free(struct hasher *hasher);
