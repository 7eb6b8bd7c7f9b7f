/* Numbers distinct runs of bytes from 0, in the order first seen. */
#pragma once

#include "base/vector.h"
#include "columns/chunk.h"

/* Zeroed, it is empty. */
struct dictionary {
    struct buffer bytes;
    VECTOR(uint32_t) offsets; /* one more than it has entries, if it has any */
    uint32_t count;

    uint64_t *slots; /* each 0, or the hash's high half and an entry's number plus one */
    uint32_t mask;
};

/* MEMORY_PADDING bytes past the text must be readable. */
uint64_t dictionary_hash(struct slice text);

/* Starts to fetch what looking up these hashes will need, so that their cache misses overlap. */
void dictionary_expect(const struct dictionary *dictionary, const uint64_t *hashes, size_t count);

/* The text's number. It is added if it is new. */
uint32_t dictionary_add_hashed(struct dictionary *dictionary, struct slice text, uint64_t hash);

static inline uint32_t dictionary_add(struct dictionary *dictionary, struct slice text) {
    return dictionary_add_hashed(dictionary, text, dictionary_hash(text));
}

/* Adds it whether or not it is new. Nothing may be looked up from then on, until it is cleared. */
uint32_t dictionary_append(struct dictionary *dictionary, struct slice text);

/* Whether, by the repeats among so many texts, there are more than `values` different ones. It
 * judges only at round counts. */
bool dictionary_seems_to_exceed(const struct dictionary *dictionary, uint64_t added,
                                uint64_t values);

/* The number that the text has, or would get. */
uint32_t dictionary_find(const struct dictionary *dictionary, struct slice text);

static inline struct slice dictionary_entry(const struct dictionary *dictionary, size_t number) {
    return entry_at((struct entries_of_bytes){dictionary->offsets.items, dictionary->bytes.data},
                    number);
}

/* Empties it, and keeps its memory. */
void dictionary_clear(struct dictionary *dictionary);
void dictionary_release(struct dictionary *dictionary);
