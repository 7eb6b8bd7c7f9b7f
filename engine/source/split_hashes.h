/*
 * The keys of one file's splits, and the proof that they all belong to one version of it.
 *
 * A key never changes once it is known, and bytes that do not match it are ESTALE. While the file's
 * status stands, any bytes read from it give their split's key. Once it seems to have been appended
 * to, a key is accepted only from a second reading, and only if all the keys known before still
 * hold; that is checked once, by hashing every split, after which all keys are known.
 *
 * Thread-safe. `fd` is the snapshot's file.
 */
#pragma once

#include "source/split_offsets.h"

struct ledger;

/* Borrows its arguments. */
struct ledger *ledger_new(const struct snapshot *file, struct cuts *cuts, uint64_t count);
void ledger_free(struct ledger *ledger);

struct digest ledger_key(struct ledger *ledger, uint64_t index);

/* Supplies a key that is known to be the snapshot's. */
void ledger_learn(struct ledger *ledger, uint64_t index, struct digest key);

/* Whether a reading that gave this key needs no check. */
bool ledger_vouches(struct ledger *ledger, uint64_t index, struct digest read);

/* Checks that a split is still the snapshot's, and that so was a reading that gave a known `read`.
 */
bool ledger_check(struct ledger *ledger, uint64_t index, int fd, struct digest read,
                  struct error *error);

/* Reads a split for its key. */
bool ledger_hash(struct ledger *ledger, uint64_t index, int fd, struct error *error);
