/*
 * What a task wrote. Its bytes lie in up to three places, filled in this order:
 *
 *     | head: heap, sent in messages | BLOB_MEMORY: a memfd | BLOB_DISK: a file |
 *
 * so a small output costs no descriptor and a huge one no memory. A blob grows while its task runs
 * and never changes afterwards; whoever shares a growing one brings a lock. The files have no
 * names, so nothing is left to clean up after a crash.
 */
#pragma once

#include <stdatomic.h>

#include "base/channel.h"

enum {
    BLOB_HEAD_LIMIT = 64 << 10
};

enum blob_place {
    BLOB_MEMORY,
    BLOB_DISK,
    BLOB_PLACES
};

struct blob {
    atomic_size_t references;
    struct buffer head;
    struct blob_region {
        int fd; /* -1 while unused */
        uint64_t offset, size;
    } regions[BLOB_PLACES];
    _Atomic uint64_t discarded;     /* the regions' bytes before this offset are gone */
    struct digest discarded_digest; /* of all the bytes before it: see blob_digest_start() */
    struct buffer meta; /* what the scheduler knows about these bytes; cached with them */
    bool is_unchecked;  /* stored chunks, straight from the disk, which their reader must verify */
    _Atomic(char *) mapping; /* of BLOB_MEMORY, once blob_peek() has needed it */
};

struct blob *blob_new(void);
struct blob *blob_copy(const struct blob *blob); /* the bytes so far; it shares their files */
struct blob *blob_retain(struct blob *blob);
void blob_release(struct blob *blob); /* accepts NULL */

static inline uint64_t blob_memory_size(const struct blob *blob) {
    return blob->head.size + blob->regions[BLOB_MEMORY].size;
}

static inline uint64_t blob_size(const struct blob *blob) {
    return blob_memory_size(blob) + blob->regions[BLOB_DISK].size;
}

/* Copies exactly `size` bytes. */
bool blob_read(const struct blob *blob, uint64_t offset, void *data, size_t size,
               struct error *error);

/* A digest of the bytes before `end`, which is a whole number of MiB and not below `discarded`. */
bool blob_digest_start(const struct blob *blob, uint64_t end, struct digest *digest,
                       struct error *error);

/* Frees the regions' bytes before an offset, which can then no longer be read. */
void blob_discard(struct blob *blob, uint64_t end);

/* The same bytes of a finished blob without a copy; NULL unless they lie together in memory. */
const char *blob_peek(struct blob *blob, uint64_t offset, size_t size);

/* One blob, without its metadata, as a message's fields and descriptors. */
void blob_put(const struct blob *blob, struct message *message);
struct blob *blob_take(struct message *message, struct error *error);
