#include "reader/text/simd_lines.h"

#include <endian.h>
#include <stdatomic.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/neon.h"

#ifdef CPU_AVX2
#include <immintrin.h>
#endif

/* Each loop is written once, and compiled for each way of making masks. */
#define TEMPLATE static inline __attribute__((always_inline))

enum {
    CHUNK = 64,
    /* How many marks to write for a chunk without asking whether it has so many. */
    USUAL_LINE_ENDS = 2,
    USUAL_DELIMITERS = 12
};

/* Gives a bit for each byte of a chunk that is wanted. */
typedef uint64_t masker(const char *chunk, char separator);

TEMPLATE uint16_t *write_marks(uint16_t *out, uint64_t mask, size_t offset, int usual) {
    const uint64_t last_bit = (uint64_t)1 << (CHUNK - 1); /* gives an empty mask a position */
    uint16_t *end = out + __builtin_popcountll(mask);

    do {
#pragma GCC unroll 16
        for (int i = 0; i < usual; i++) {
            out[i] = (uint16_t)(offset + (size_t)__builtin_ctzll(mask | last_bit));
            mask &= mask - 1;
        }
        out += usual;
    } while (UNLIKELY(out < end));
    return end;
}

TEMPLATE void mark(const char *text, size_t size, char separator, struct marks *marks,
                   masker *mask_of, int usual) {
    uint16_t *out = marks->offsets;
    size_t at = 0;

    for (; size - at >= CHUNK; at += CHUNK)
        out = write_marks(out, mask_of(text + at, separator), at, usual);

    uint64_t inside = ((uint64_t)1 << (size - at)) - 1;
    out = write_marks(out, mask_of(text + at, separator) & inside, at, usual);
    marks->count = (size_t)(out - marks->offsets);
}

TEMPLATE size_t find_first(const char *text, size_t size, masker *mask_of) {
    for (size_t at = 0; at < size; at += CHUNK) {
        uint64_t mask = mask_of(text + at, 0);

        if (mask)
            return MIN(at + (size_t)__builtin_ctzll(mask), size);
    }
    return size;
}

#define EVERY_BYTE ((uint64_t)0x0101010101010101)
#define HIGH_BITS (0x80 * EVERY_BYTE)

/* Sets the high bit of exactly the bytes that equal `byte`. */
TEMPLATE uint64_t word_equals(uint64_t word, char byte) {
    word ^= (unsigned char)byte * EVERY_BYTE;
    return ~(((word & ~HIGH_BITS) + ~HIGH_BITS) | word);
}

TEMPLATE uint64_t word_at(const char *chunk, size_t offset) {
    uint64_t word;

    memcpy(&word, chunk + offset, sizeof word);
    return le64toh(word);
}

/* The high bits of a word's bytes, as eight bits of a chunk's mask. */
TEMPLATE uint64_t word_gather(uint64_t word, size_t offset) {
    const uint64_t to_top_byte = 0x0002040810204081;

    return (word & HIGH_BITS) * to_top_byte >> 56 << offset;
}

TEMPLATE uint64_t words_mask_either(const char *chunk, char first, char second) {
    uint64_t mask = 0;

    for (size_t at = 0; at < CHUNK; at += sizeof mask) {
        uint64_t word = word_at(chunk, at);

        mask |= word_gather(word_equals(word, first) | word_equals(word, second), at);
    }
    return mask;
}

TEMPLATE uint64_t words_mask_line_ends(const char *chunk, char separator) {
    (void)separator;
    return words_mask_either(chunk, '\n', '\r');
}

TEMPLATE uint64_t words_mask_delimiters(const char *chunk, char separator) {
    return words_mask_either(chunk, '\n', '\r') | words_mask_either(chunk, '"', separator);
}

TEMPLATE uint64_t words_mask_high(const char *chunk, char separator) {
    uint64_t mask = 0;

    (void)separator;
    for (size_t at = 0; at < CHUNK; at += sizeof mask)
        mask |= word_gather(word_at(chunk, at) | word_equals(word_at(chunk, at), '\0'), at);
    return mask;
}

struct scanner {
    void (*line_ends)(const char *text, size_t size, struct marks *marks);
    void (*delimiters)(const char *text, size_t size, char separator, struct marks *marks);
    size_t (*ascii_size)(const char *text, size_t size);
    size_t (*line_size)(const char *text, size_t size);
};

#define DEFINE_SCANNER(name, TARGET)                                                               \
    static TARGET void name##_line_ends(const char *text, size_t size, struct marks *marks) {      \
        mark(text, size, 0, marks, name##_mask_line_ends, USUAL_LINE_ENDS);                        \
    }                                                                                              \
    static TARGET void name##_delimiters(const char *text, size_t size, char separator,            \
                                         struct marks *marks) {                                    \
        mark(text, size, separator, marks, name##_mask_delimiters, USUAL_DELIMITERS);              \
    }                                                                                              \
    static TARGET size_t name##_ascii_size(const char *text, size_t size) {                        \
        return find_first(text, size, name##_mask_high);                                           \
    }                                                                                              \
    static TARGET size_t name##_line_size(const char *text, size_t size) {                         \
        return find_first(text, size, name##_mask_line_ends);                                      \
    }                                                                                              \
    static const struct scanner name = {name##_line_ends, name##_delimiters, name##_ascii_size,    \
                                        name##_line_size}

DEFINE_SCANNER(words, );

#ifdef CPU_AVX2

TEMPLATE CPU_AVX2 __m256i avx2_half(const char *chunk, int half) {
    return _mm256_loadu_si256((const __m256i *)chunk + half);
}

TEMPLATE CPU_AVX2 uint64_t avx2_gather(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

TEMPLATE CPU_AVX2 __m256i avx2_either(__m256i bytes, char first, char second) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(first)) |
           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(second));
}

TEMPLATE CPU_AVX2 uint64_t avx2_mask_line_ends(const char *chunk, char separator) {
    (void)separator;
    return avx2_gather(avx2_either(avx2_half(chunk, 0), '\n', '\r'),
                       avx2_either(avx2_half(chunk, 1), '\n', '\r'));
}

TEMPLATE CPU_AVX2 uint64_t avx2_mask_delimiters(const char *chunk, char separator) {
    __m256i low = avx2_half(chunk, 0), high = avx2_half(chunk, 1);

    return avx2_gather(avx2_either(low, '\n', '\r') | avx2_either(low, '"', separator),
                       avx2_either(high, '\n', '\r') | avx2_either(high, '"', separator));
}

TEMPLATE CPU_AVX2 uint64_t avx2_mask_high(const char *chunk, char separator) {
    const __m256i one = _mm256_set1_epi8(1); /* the comparison is signed */

    (void)separator;
    return avx2_gather(_mm256_cmpgt_epi8(one, avx2_half(chunk, 0)),
                       _mm256_cmpgt_epi8(one, avx2_half(chunk, 1)));
}

DEFINE_SCANNER(avx2, CPU_AVX2);

#elif defined(CPU_NEON)

static inline uint8x16_t is_line_end(uint8x16_t bytes, char separator) {
    (void)separator;
    return neon_is_byte(bytes, '\n') | neon_is_byte(bytes, '\r');
}

static inline uint8x16_t is_delimiter(uint8x16_t bytes, char separator) {
    return is_line_end(bytes, 0) | neon_is_byte(bytes, '"') | neon_is_byte(bytes, separator);
}

static inline uint8x16_t is_high(uint8x16_t bytes, char separator) {
    (void)separator;
    return vclezq_s8(vreinterpretq_s8_u8(bytes));
}

TEMPLATE uint64_t neon_mask_line_ends(const char *chunk, char separator) {
    return neon_mask(chunk, is_line_end, separator);
}

TEMPLATE uint64_t neon_mask_delimiters(const char *chunk, char separator) {
    return neon_mask(chunk, is_delimiter, separator);
}

TEMPLATE uint64_t neon_mask_high(const char *chunk, char separator) {
    return neon_mask(chunk, is_high, separator);
}

DEFINE_SCANNER(neon, );

#endif

static const struct scanner *scanner(void) {
    static const struct scanner *_Atomic chosen;
    const struct scanner *best = chosen;

    if (UNLIKELY(!best)) {
        best = &words;
#ifdef CPU_AVX2
        if (cpu_has_avx2())
            best = &avx2;
#elif defined(CPU_NEON)
        if (cpu_may_use_vectors())
            best = &neon;
#endif
        chosen = best;
    }
    return best;
}

void simd_line_ends(const char *text, size_t size, struct marks *marks) {
    scanner()->line_ends(text, size, marks);
}

void simd_delimiters(const char *text, size_t size, char separator, struct marks *marks) {
    scanner()->delimiters(text, size, separator, marks);
}

size_t simd_ascii_size(const char *text, size_t size) {
    return scanner()->ascii_size(text, size);
}

size_t simd_line_size(const char *text, size_t size) {
    return scanner()->line_size(text, size);
}
