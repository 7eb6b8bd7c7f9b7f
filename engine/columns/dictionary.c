#include "columns/dictionary.h"

#include <xxhash.h>

#include "base/swar.h"

enum {
    FEWEST_SLOTS = 16,
    CACHED_ENTRIES = 256, /* so few stay in the processor's cache */
    MOST_EXPECTED = 256,
    SAMPLE = 8192 /* fewer would mistake values that come in turn for ones that never repeat */
};

uint64_t dictionary_hash(struct slice text) {
    if (text.size > (size_t)2 * WORD_BYTES)
        return XXH3_64bits(text.data, text.size);

    bool is_short = text.size < WORD_BYTES;
    uint64_t head = is_short ? word_start(text.data, text.size) : word_at(text.data);
    uint64_t tail = is_short ? 0 : word_at(text.data + text.size - WORD_BYTES);
    return word_mix(head, tail + text.size);
}

static void grow(struct dictionary *dictionary) {
    size_t old_count = dictionary->slots ? (size_t)dictionary->mask + 1 : 0;
    size_t count = MAX(4 * old_count, FEWEST_SLOTS);
    uint64_t *slots = memory_new(count, sizeof *slots);

    for (size_t old = 0; old < old_count; old++) {
        uint64_t slot = dictionary->slots[old];
        size_t at = slot >> 32 & (count - 1);

        while (slot && slots[at])
            at = (at + 1) & (count - 1);
        slots[at] |= slot;
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->mask = (uint32_t)(count - 1);
}

/* The text's slot, or the empty one where it would go. */
static inline uint64_t *probe(const struct dictionary *dictionary, struct slice text,
                              uint64_t hash) {
    for (size_t at = hash >> 32;; at++) {
        uint64_t *slot = &dictionary->slots[at & dictionary->mask];

        if (!*slot)
            return slot;
        if ((*slot ^ hash) >> 32)
            continue;

        struct slice entry = dictionary_entry(dictionary, (uint32_t)*slot - 1);
        if (entry.size == text.size && bytes_equal(entry.data, text.data, text.size))
            return slot;
    }
}

void dictionary_expect(const struct dictionary *dictionary, const uint64_t *hashes, size_t count) {
    const uint64_t *slots = dictionary->slots;
    const uint32_t *offsets = dictionary->offsets.items, mask = dictionary->mask;
    uint32_t guesses[MOST_EXPECTED];

    count = dictionary->count > CACHED_ENTRIES ? MIN(count, MOST_EXPECTED) : 0;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&slots[hashes[i] >> 32 & mask]);
    for (size_t i = 0; i < count; i++) {
        uint64_t home = hashes[i] >> 32, has_collided = slots[home & mask] >> 32 != home;
        uint64_t slot = slots[(home + has_collided) & mask];

        guesses[i] = slot >> 32 == home && slot ? (uint32_t)slot - 1 : 0;
        __builtin_prefetch(&offsets[guesses[i]]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(dictionary->bytes.data + offsets[guesses[i]]);
}

uint32_t dictionary_find(const struct dictionary *dictionary, struct slice text) {
    uint64_t slot = dictionary->count ? *probe(dictionary, text, dictionary_hash(text)) : 0;

    return slot ? (uint32_t)slot - 1 : dictionary->count;
}

uint32_t dictionary_append(struct dictionary *dictionary, struct slice text) {
    if (!dictionary->count)
        vector_push(&dictionary->offsets, 0);
    buffer_append(&dictionary->bytes, text.data, text.size);
    ASSERT(dictionary->bytes.size <= UINT32_MAX);
    vector_push(&dictionary->offsets, (uint32_t)dictionary->bytes.size);
    return dictionary->count++;
}

uint32_t dictionary_add_hashed(struct dictionary *dictionary, struct slice text, uint64_t hash) {
    if (UNLIKELY(2 * dictionary->count >= dictionary->mask))
        grow(dictionary);

    uint64_t *slot = probe(dictionary, text, hash);
    if (!*slot)
        *slot = (hash >> 32 << 32) | (dictionary_append(dictionary, text) + 1);
    return (uint32_t)*slot - 1;
}

/* Among n draws from m values there are about n * n / 2m repeats. */
bool dictionary_seems_to_exceed(const struct dictionary *dictionary, uint64_t added,
                                uint64_t values) {
    return added && added % SAMPLE == 0 && 2 * values * (added - dictionary->count) < added * added;
}

void dictionary_clear(struct dictionary *dictionary) {
    if (dictionary->count)
        memset(dictionary->slots, 0, ((size_t)dictionary->mask + 1) * sizeof *dictionary->slots);
    dictionary->bytes.size = dictionary->offsets.count = dictionary->count = 0;
}

void dictionary_release(struct dictionary *dictionary) {
    buffer_release(&dictionary->bytes);
    vector_release(&dictionary->offsets);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}
