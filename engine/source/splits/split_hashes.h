/*
 * The keys of one file's splits, and the proof that they all belong to one version of it.
 *
 * A key never changes once it is known, and bytes that do not match it are ESTALE. While the file's
 * status stands, any bytes read from it give their split's key. Once it seems to have been appended
 * to, a key is accepted only from a second reading, and only if all the keys known before still
 * hold; that is checked once, by hashing every split, after which all keys are known.
 *
 * A live file needs no such proof. Its keys are joined from remembered digests (live_hash.h), on
 * the user's word, so they are made here even for a split that a task has read.
 *
 * Thread-safe. `fd` is the snapshot's file.
 */
#pragma once

#include "source/splits/split_offsets.h"

/* Reads any range of a file that ends with a record, for the key that a split of it would have. */
bool split_hash(const struct split *split, const struct snapshot *file, int fd, struct digest *key,
                struct error *error);

struct split_hashes;

/* Borrows its arguments. */
struct split_hashes *split_hashes_new(const struct snapshot *file, struct split_offsets *offsets,
                                      uint64_t count);
void split_hashes_free(struct split_hashes *hashes);

struct digest split_hashes_key(struct split_hashes *hashes, uint64_t index);

/* Supplies a key that is known to be the snapshot's. */
void split_hashes_learn(struct split_hashes *hashes, uint64_t index, struct digest key);

/* Whether a reading that gave this key needs no check. */
bool split_hashes_match(struct split_hashes *hashes, uint64_t index, struct digest read);

/* Checks that a split is still the snapshot's, and that so was a reading that gave a known `read`.
 */
bool split_hashes_check(struct split_hashes *hashes, uint64_t index, int fd, struct digest read,
                        struct error *error);

/* Reads a split for its key. */
bool split_hashes_hash(struct split_hashes *hashes, uint64_t index, int fd, struct error *error);

/* For source_vouch(), of a live file. */
bool split_hashes_vouch(struct split_hashes *hashes, uint64_t index, int fd, uint64_t from,
                        struct digest read);
