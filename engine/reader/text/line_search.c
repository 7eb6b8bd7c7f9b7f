#include "reader/text/line_search.h"

#include "base/cpu.h"
#include "base/swar.h"

enum {
    LONGEST_SOUGHT = 32, /* of a needle: what holds all of it holds its start */
    SAMPLE = 4 << 10,
    STRIDE = 128
};

_Static_assert(LONGEST_SOUGHT + sizeof(sixteen) <= MEMORY_PADDING, "probes read past the text");

/* Passes whole strides in which one needle's three bytes are nowhere in place. */
#define DEFINE_SKIP(name, width)                                                                   \
    size_t name(const char *text, size_t size, const char *needle, const uint8_t *places) {        \
        typedef unsigned char bytes __attribute__((vector_size(width), aligned(1), may_alias));    \
        typedef uint64_t words __attribute__((vector_size(width)));                                \
        const char *first = text + places[0], *second = text + places[1],                          \
                   *third = text + places[2];                                                      \
        const unsigned char a = needle[places[0]], b = needle[places[1]], c = needle[places[2]];   \
        size_t at = 0;                                                                             \
                                                                                                   \
        for (; at + STRIDE <= size; at += STRIDE) {                                                \
            words found = {0};                                                                     \
            uint64_t any = 0;                                                                      \
                                                                                                   \
            _Pragma("GCC unroll 8") for (size_t i = at; i < at + STRIDE; i += (width)) {           \
                found |= (words)((*(const bytes *)(first + i) == a) &                              \
                                 (*(const bytes *)(second + i) == b) &                             \
                                 (*(const bytes *)(third + i) == c));                              \
            }                                                                                      \
            _Pragma("GCC unroll 4") for (size_t i = 0; i < (width) / sizeof any; i++) {            \
                any |= found[i];                                                                   \
            }                                                                                      \
            if (any)                                                                               \
                break;                                                                             \
        }                                                                                          \
        return at;                                                                                 \
    }

static DEFINE_SKIP(skip_portably, 16)
#ifdef CPU_AVX2
    static CPU_AVX2 DEFINE_SKIP(skip_with_avx2, 32)
#endif

        static void choose_probes(uint8_t *places, struct slice needle,
                                  const uint32_t *frequencies) {
    const unsigned char *bytes = (const unsigned char *)needle.data;

    for (size_t chosen = 0; chosen < 3; chosen++) {
        uint64_t least = UINT64_MAX;

        for (size_t place = 0; place < needle.size; place++) {
            uint64_t cost =
                memchr(places, (int)place, chosen) ? UINT32_MAX : frequencies[bytes[place]];

            places[chosen] = cost < least ? (uint8_t)place : places[chosen];
            least = MIN(least, cost);
        }
    }
}

void line_search_init(struct line_search *search, const struct needles *needles,
                      struct slice sample) {
    uint32_t frequencies[UINT8_MAX + 1] = {0};

    *search = (struct line_search){*needles, .skip = skip_portably};
#ifdef CPU_AVX2
    if (cpu_has_avx2())
        search->skip = skip_with_avx2;
#endif
    for (size_t i = 0; i < MIN(sample.size, SAMPLE); i++)
        frequencies[(unsigned char)sample.data[i]]++;
    for (size_t n = 0; n < needles->count; n++) {
        struct slice *needle = &search->needles.texts[n];

        ASSERT(needle->size);
        needle->size = MIN(needle->size, LONGEST_SOUGHT);
        choose_probes(search->places[n], *needle, frequencies);
    }
}

size_t line_search_find(const struct line_search *search, size_t number, const char *text,
                        size_t size) {
    struct slice needle = search->needles.texts[number];
    const uint8_t *places = search->places[number];

    for (size_t at = 0; at < size;) {
        at += search->skip(text + at, size - at, needle.data, places);
        for (size_t end = MIN(at + STRIDE, size); at < end; at += sizeof(sixteen)) {
            unsigned found = UINT16_MAX;

            for (size_t i = 0; i < 3; i++)
                found &= sixteen_mask((sixteen)(sixteen_at(text + at + places[i]) ==
                                                (unsigned char)needle.data[places[i]]));
            for (; found; found &= found - 1) {
                size_t start = at + (size_t)__builtin_ctz(found);

                if (start + needle.size <= size && !memcmp(text + start, needle.data, needle.size))
                    return start;
            }
        }
    }
    return size;
}
