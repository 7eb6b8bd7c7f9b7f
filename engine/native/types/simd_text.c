/*
 * Each scan is written once, over a function that turns 64 bytes into a mask with a bit for each.
 * It is then compiled twice: with AVX2's or NEON's masks, and with ones made in machine words.
 */
#include "native/types/simd_text.h"

#include "base/cpu.h"
#include "base/neon.h"
#include "native/types/str_split.h"
#include "native/types/utf8.h"

#ifdef CPU_AVX2
#include <immintrin.h>
#endif

enum {
    BLOCK = 64,
    LONGEST_SHORT_NEEDLE = 32 /* past this, checking each candidate could take quadratic time */
};

typedef uint64_t (*byte_mask)(const char *block, char byte);
typedef uint64_t (*space_mask)(const char *block);
typedef uint64_t (*bit_dropper)(uint64_t mask, size_t count); /* clears its lowest set bits */

static inline uint64_t first_bits(size_t count) {
    return count >= BLOCK ? ~UINT64_C(0) : (UINT64_C(1) << count) - 1;
}

static inline size_t lowest(uint64_t mask) {
    return (size_t)__builtin_ctzll(mask);
}

static inline size_t count_bits(uint64_t mask) {
    return (size_t)__builtin_popcountll(mask);
}

static inline int64_t find(byte_mask mask_of, struct value text, struct value needle) {
    if (needle.size == 0 || needle.size > text.size)
        return needle.size ? -1 : 0;
    if (needle.size > LONGEST_SHORT_NEEDLE) {
        const char *found = memmem(text.text, text.size, needle.text, needle.size);

        return found ? found - text.text : -1;
    }

    size_t last = needle.size - 1;
    size_t places = text.size - last;
    for (size_t base = 0; base < places; base += BLOCK) {
        uint64_t mask = mask_of(text.text + base, needle.text[0]) &
                        mask_of(text.text + base + last, needle.text[last]);

        for (mask &= first_bits(places - base); mask; mask &= mask - 1)
            if (bytes_equal(text.text + base + lowest(mask), needle.text, needle.size))
                return (int64_t)(base + lowest(mask));
    }
    return -1;
}

/* Where fields end: at separators, and at the end of the text. */
static inline uint64_t field_ends(byte_mask mask_of, struct value text, char separator,
                                  size_t base) {
    uint64_t mask = mask_of(text.text + base, separator);
    size_t rest = text.size - base;

    return rest >= BLOCK ? mask : (mask & first_bits(rest)) | UINT64_C(1) << rest;
}

static inline struct value field(byte_mask mask_of, bit_dropper drop, struct value text,
                                 char separator, size_t index) {
    size_t start = 0;

    for (size_t base = 0; base <= text.size; base += BLOCK) {
        uint64_t ends = field_ends(mask_of, text, separator, base);
        size_t count = count_bits(ends);

        if (index >= count) {
            index -= count;
            start = ends ? base + BLOCK - (size_t)__builtin_clzll(ends) : start;
            continue;
        }
        if (index) {
            ends = drop(ends, index - 1);
            start = base + lowest(ends) + 1;
            ends &= ends - 1;
        }
        return value_part(text, start, base + lowest(ends));
    }
    return RAISE(INDEX_ERROR);
}

static inline size_t count_fields(byte_mask mask_of, struct value text, char separator) {
    size_t count = 0;

    for (size_t base = 0; base <= text.size; base += BLOCK)
        count += count_bits(field_ends(mask_of, text, separator, base));
    return count;
}

static inline size_t fields(byte_mask mask_of, struct value text, char separator,
                            struct value *out) {
    size_t count = 0;
    size_t start = 0;

    for (size_t base = 0; base <= text.size; base += BLOCK) {
        for (uint64_t ends = field_ends(mask_of, text, separator, base); ends; ends &= ends - 1) {
            value_store(&out[count++], value_part(text, start, base + lowest(ends)));
            start = base + lowest(ends) + 1;
        }
    }
    return count;
}

struct edges {
    uint64_t starts, ends;
    uint64_t inside; /* 1 if the block ends inside a word */
};

static inline struct edges word_edges(space_mask mask_of, struct value text, size_t base,
                                      uint64_t inside) {
    uint64_t letters = ~mask_of(text.text + base) & first_bits(text.size - base);
    uint64_t after_letters = letters << 1 | inside;

    return (struct edges){letters & ~after_letters, ~letters & after_letters,
                          letters >> (BLOCK - 1)};
}

static inline size_t count_words(space_mask mask_of, struct value text) {
    struct edges edges = {0};
    size_t count = 0;

    for (size_t base = 0; base < text.size; base += BLOCK) {
        edges = word_edges(mask_of, text, base, edges.inside);
        count += count_bits(edges.starts);
    }
    return count;
}

static inline size_t words(space_mask mask_of, struct value text, struct value *out) {
    struct edges edges = {0};
    size_t count = 0;
    size_t start = 0;

    for (size_t base = 0; base <= text.size; base += BLOCK) {
        uint64_t carried = edges.inside;

        edges = word_edges(mask_of, text, base, carried);
        if (carried && edges.ends) {
            value_store(&out[count++], value_part(text, start, base + lowest(edges.ends)));
            edges.ends &= edges.ends - 1;
        }
        for (; edges.ends; edges.ends &= edges.ends - 1) {
            value_store(&out[count++],
                        value_part(text, base + lowest(edges.starts), base + lowest(edges.ends)));
            edges.starts &= edges.starts - 1;
        }
        if (edges.starts)
            start = base + lowest(edges.starts);
    }
    return count;
}

static inline struct value word(space_mask mask_of, bit_dropper drop, struct value text,
                                size_t index) {
    struct edges edges = {0};

    for (size_t base = 0; base < text.size; base += BLOCK) {
        edges = word_edges(mask_of, text, base, edges.inside);
        if (index >= count_bits(edges.starts)) {
            index -= count_bits(edges.starts);
            continue;
        }

        size_t offset = lowest(drop(edges.starts, index));
        size_t start = base + offset;
        uint64_t ends = edges.ends >> offset << offset;

        while (!ends) {
            base += BLOCK;
            ends = word_edges(mask_of, text, base, 1).ends;
        }
        return value_part(text, start, base + lowest(ends));
    }
    return RAISE(INDEX_ERROR);
}

/* A field that starts and ends in the first block, as most do, needs no loop. */
static inline bool take_early_field(byte_mask mask_of, bit_dropper drop, const struct cell *cell,
                                    size_t index, struct value *out) {
    uint64_t ends = field_ends(mask_of, cell->content, cell->separator, 0);
    uint64_t later = index < BLOCK ? drop(ends, index) : 0;

    if (!later)
        return false;

    size_t start = lowest(drop(ends << 1 | 1, index));
    *out = cell->content;
    out->text += start;
    out->size = (uint32_t)(lowest(later) - start);
    return true;
}

static inline lane_set items(byte_mask bytes, space_mask spaces, bit_dropper drop,
                             const struct value *splits, lane_set lanes, size_t index,
                             struct value *out) {
    lane_set missed = 0;

    EACH_LANE (lanes) {
        struct cell *cell = cell_of(splits[lane]);
        struct value item = BAIL;

        if (LIKELY(splits[lane].kind == VALUE_CELL)) {
            if (cell->state == CELL_FIELDS &&
                take_early_field(bytes, drop, cell, index, out + lane))
                continue;
            if (split_is_lazy(splits[lane]) && cell->peeks++ < SPLIT_MOST_PEEKS)
                item = cell->state == CELL_WORDS
                           ? word(spaces, drop, cell->content, index)
                           : field(bytes, drop, cell->content, cell->separator, index);
        }
        if (is_bail(item))
            missed |= THIS_LANE;
        else
            value_store(&out[lane], item);
    }
    return missed;
}

#define DEFINE_SCANNER(name, TARGET)                                                               \
    static TARGET int64_t name##_find(struct value text, struct value needle) {                    \
        return find(name##_bytes, text, needle);                                                   \
    }                                                                                              \
    static TARGET struct value name##_field(struct value text, char separator, size_t index) {     \
        return field(name##_bytes, name##_drop, text, separator, index);                           \
    }                                                                                              \
    static TARGET size_t name##_count_fields(struct value text, char separator) {                  \
        return count_fields(name##_bytes, text, separator);                                        \
    }                                                                                              \
    static TARGET size_t name##_fields(struct value text, char separator, struct value *out) {     \
        return fields(name##_bytes, text, separator, out);                                         \
    }                                                                                              \
    static TARGET struct value name##_word(struct value text, size_t index) {                      \
        return word(name##_spaces, name##_drop, text, index);                                      \
    }                                                                                              \
    static TARGET size_t name##_count_words(struct value text) {                                   \
        return count_words(name##_spaces, text);                                                   \
    }                                                                                              \
    static TARGET size_t name##_words(struct value text, struct value *out) {                      \
        return words(name##_spaces, text, out);                                                    \
    }                                                                                              \
    static TARGET lane_set name##_items(const struct value *splits, lane_set lanes, size_t index,  \
                                        struct value *out) {                                       \
        return items(name##_bytes, name##_spaces, name##_drop, splits, lanes, index, out);         \
    }                                                                                              \
    static const struct simd_text name = {name##_find,   name##_field, name##_count_fields,        \
                                          name##_fields, name##_word,  name##_count_words,         \
                                          name##_words,  name##_items}

#define FLATTEN __attribute__((flatten))

static inline uint64_t portable_bytes(const char *block, char byte) {
    uint64_t mask = 0;

    for (size_t at = 0; at < BLOCK; at += WORD_BYTES)
        mask |=
            gather_high_bits(bytes_below(word_at(block + at) ^ EACH_BYTE * (unsigned char)byte, 1))
            << at;
    return mask;
}

static inline uint64_t portable_spaces(const char *block) {
    uint64_t mask = 0;

    for (size_t at = 0; at < BLOCK; at += WORD_BYTES) {
        uint64_t bytes = word_at(block + at);
        uint64_t controls = bytes_below(bytes, '\r' + 1) ^ bytes_below(bytes, '\t');
        uint64_t separators = bytes_below(bytes, ' ' + 1) ^ bytes_below(bytes, 0x1c);

        mask |= gather_high_bits(controls | separators) << at;
    }
    return mask;
}

static inline uint64_t portable_drop(uint64_t mask, size_t count) {
    while (count--)
        mask &= mask - 1;
    return mask;
}

DEFINE_SCANNER(portable, FLATTEN);

#ifdef CPU_AVX2

static inline CPU_AVX2 __m256i load(const char *half) {
    return _mm256_loadu_si256((const void *)half);
}

static inline CPU_AVX2 uint64_t join_halves(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << BLOCK / 2;
}

static inline CPU_AVX2 uint64_t avx2_bytes(const char *block, char byte) {
    __m256i wanted = _mm256_set1_epi8(byte);

    return join_halves(_mm256_cmpeq_epi8(load(block), wanted),
                       _mm256_cmpeq_epi8(load(block + BLOCK / 2), wanted));
}

static inline CPU_AVX2 __m256i between(__m256i bytes, char least, char most) {
    __m256i above = _mm256_sub_epi8(bytes, _mm256_set1_epi8(least));

    return _mm256_cmpeq_epi8(_mm256_min_epu8(above, _mm256_set1_epi8((char)(most - least))), above);
}

static inline CPU_AVX2 __m256i spaces(__m256i bytes) {
    return _mm256_or_si256(between(bytes, '\t', '\r'), between(bytes, 0x1c, ' '));
}

static inline CPU_AVX2 uint64_t avx2_spaces(const char *block) {
    return join_halves(spaces(load(block)), spaces(load(block + BLOCK / 2)));
}

static inline CPU_AVX2 uint64_t avx2_drop(uint64_t mask, size_t count) {
    return _pdep_u64(~UINT64_C(0) << count, mask);
}

DEFINE_SCANNER(avx2, FLATTEN CPU_AVX2);

#elif defined(CPU_NEON)

static inline uint8x16_t between(uint8x16_t bytes, uint8_t least, uint8_t most) {
    return vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(least)), vdupq_n_u8(most - least));
}

static inline uint8x16_t is_space(uint8x16_t bytes, char unused) {
    (void)unused;
    return between(bytes, '\t', '\r') | between(bytes, 0x1c, ' ');
}

static inline uint64_t neon_bytes(const char *block, char byte) {
    return neon_mask(block, neon_is_byte, byte);
}

static inline uint64_t neon_spaces(const char *block) {
    return neon_mask(block, is_space, 0);
}

static inline uint64_t neon_drop(uint64_t mask, size_t count) {
    return portable_drop(mask, count);
}

DEFINE_SCANNER(neon, FLATTEN);

#endif

struct simd_text simd_text;

static __attribute__((constructor)) void choose_scanner(void) {
    simd_text = portable;
#ifdef CPU_AVX2
    if (cpu_has_avx2())
        simd_text = avx2;
#elif defined(CPU_NEON)
    if (cpu_may_use_vectors())
        simd_text = neon;
#endif
}
