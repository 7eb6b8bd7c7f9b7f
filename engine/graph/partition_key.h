/*
 * Two names for a part, each a digest of its operation and of its inputs' names.
 *
 * Its identity rests on the status of input files, so it is known at once; running work is shared
 * by identity. Its key rests on their bytes, so it survives an append, a rename or a touch;
 * finished work is cached by key. Bytes never met before are not hashed ahead, since nothing can be
 * cached for them: tasks hash them while parsing, and the key is known when they finish.
 */
#pragma once

#include "base/waiter.h"
#include "cache/cache.h"
#include "graph/step.h"

struct digest key_identity(struct part part);

struct key_effort {
    struct cache *notes;
    unsigned threads;            /* for hashing large inputs; with 0 they stay unhashed */
    const struct waiter *waiter; /* hashing stops once it is interrupted; may be NULL */
};

/* Zero if it is not known yet. */
struct digest key_content(struct part part, const struct key_effort *effort);

/* Remembers the key of a split that a task has read, for later snapshots of the same file. */
void key_remember_split(struct part split, struct cache *notes);
void key_forget_split(struct part split, struct cache *notes);
