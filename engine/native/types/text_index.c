/*
 * A short text is counted each time. A long one gets an index of its whole blocks, which is made
 * only as far as it is needed. Texts that start at one address share it, since one is the start of
 * the other: so a text that grows in place does not start again.
 */
#include "native/types/text_index.h"

#include "native/vm/memo.h"

enum {
    BLOCK = 64, /* bytes, or characters */
    LONGEST_COUNTED = 3 * BLOCK
};

struct text_index {
    size_t blocks, capacity;
    uint32_t *before; /* by block, and one more: how many characters start before it */
    uint32_t *homes;  /* the block in which character number BLOCK * i starts */
};

/* A 1 in each byte that starts a character. */
static inline uint64_t starts_in(uint64_t bytes) {
    return (~bytes >> 7 | bytes >> 6) & EACH_BYTE;
}

static inline size_t sum_of_bytes(uint64_t bytes) {
    return bytes * EACH_BYTE >> 56;
}

static inline size_t count_starts(const char *text, size_t size) {
    uint64_t counts = 0;
    size_t at = 0;

    ASSERT(size <= UINT8_MAX);
    for (; at + WORD_BYTES <= size; at += WORD_BYTES)
        counts += starts_in(word_at(text + at));
    return sum_of_bytes(counts +
                        (starts_in(word_at(text + at)) & ((UINT64_C(1) << 8 * (size - at)) - 1)));
}

/* The offset of the start that has `skipped` others between `at` and itself, or else the size. */
static inline size_t skip_starts(struct value text, size_t at, size_t skipped) {
    for (; at < text.size; at += WORD_BYTES) {
        uint64_t sums = starts_in(word_at(text.text + at)) * EACH_BYTE; /* up to each byte */

        if (skipped < sums >> 56) {
            uint64_t beyond = ~bytes_below(sums, skipped + 1) & HIGH_BITS;

            return MIN(at + (size_t)__builtin_ctzll(beyond) / 8, text.size);
        }
        skipped -= sums >> 56;
    }
    return text.size;
}

static __attribute__((noinline)) void grow(struct text_index *index, size_t blocks) {
    size_t capacity = MAX(blocks + 1, 2 * index->capacity);
    uint32_t *before = arena_allocate(memo_arena(index), 2 * capacity * sizeof *before);

    before[0] = 0;
    if (index->before) {
        memcpy(before, index->before, index->capacity * sizeof *before);
        memcpy(before + capacity, index->homes, index->capacity * sizeof *before);
    }
    *index = (struct text_index){index->blocks, capacity, before, before + capacity};
}

static inline void cover(struct text_index *index, const char *text, size_t blocks) {
    if (UNLIKELY(blocks >= index->capacity))
        grow(index, blocks);
    for (size_t block = index->blocks; block < blocks; index->blocks = ++block) {
        size_t first = index->before[block];

        index->before[block + 1] = (uint32_t)(first + count_starts(text + block * BLOCK, BLOCK));
        index->homes[(first + BLOCK - 1) / BLOCK] = (uint32_t)block; /* or a later one says so */
    }
}

static struct text_index *index_of(struct value text) {
    return memo_get(MEMO_POSITIONS, text.text, 0, sizeof(struct text_index));
}

size_t text_index_length(struct value text) {
    size_t blocks = text.size / BLOCK, length = 0;

    if (text.size <= LONGEST_COUNTED)
        return count_starts(text.text, text.size);

    struct text_index *index = index_of(text);
    if (index) {
        cover(index, text.text, blocks);
        length = index->before[blocks];
    }
    for (size_t block = 0; !index && block < blocks; block++)
        length += count_starts(text.text + block * BLOCK, BLOCK);
    return length + count_starts(text.text + blocks * BLOCK, text.size % BLOCK);
}

size_t text_index_offset(struct value text, size_t position) {
    if (position >= text.size)
        return text.size;

    struct text_index *index =
        position > BLOCK && text.size > LONGEST_COUNTED ? index_of(text) : NULL;
    if (!index)
        return skip_starts(text, 0, position);

    size_t blocks = MIN(text.size, UTF8_MOST_BYTES * position) / BLOCK;
    cover(index, text.text, blocks);

    size_t block = position < index->before[blocks] ? index->homes[position / BLOCK] : blocks;
    return skip_starts(text, block * BLOCK, position - index->before[block]);
}

void text_index_keep(struct value text, struct arena *arena) {
    MEMO_SCOPE(arena, true);

    if (text.size > LONGEST_COUNTED)
        index_of(text);
    memo_leave(&scope); /* as it would anyway, which clang-tidy cannot see */
}
