#include "reader/parquet/parquet_runs.h"

#include <endian.h>

enum {
    GROUP = 8 /* packed numbers come in eights, which fill whole bytes */
};

static bool begin_run(struct runs *runs) {
    while (!runs->left && !runs->in.failed) {
        uint64_t head = (uint32_t)thrift_varint(&runs->in), count = head >> 1;

        /* The last group may have been cut short. */
        struct slice bytes =
            thrift_bytes(&runs->in, head & 1 ? MIN(count * runs->width, runs->in.rest.size)
                                             : (runs->width + 7) / 8);

        runs->packed = head & 1 && runs->width ? bytes.data : NULL;
        runs->left = runs->packed ? bytes.size * 8 / runs->width : head & 1 ? count * GROUP : count;
        runs->bit = runs->repeated = 0;
        for (size_t i = 0; !(head & 1) && i < bytes.size; i++)
            runs->repeated |= (uint32_t)(unsigned char)bytes.data[i] << 8 * i;
    }
    return !runs->in.failed;
}

/* Gives the greatest. */
static uint32_t unpack(struct runs *runs, uint32_t *numbers, size_t count) {
    const char *packed = runs->packed;
    const uint64_t width = runs->width, mask = ((uint64_t)1 << width) - 1;
    uint64_t bit = runs->bit;
    uint32_t greatest = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, bit += width) {
        uint64_t word;

        memcpy(&word, packed + bit / 8, sizeof word);
        numbers[i] = (uint32_t)(le64toh(word) >> bit % 8 & mask);
        greatest = MAX(greatest, numbers[i]);
    }
    runs->bit = bit;
    return greatest;
}

bool runs_take(struct runs *runs, uint32_t *numbers, size_t count, uint64_t limit) {
    while (count) {
        if (!begin_run(runs))
            return false;

        size_t some = MIN(count, runs->left);
        uint32_t greatest = runs->repeated;
        if (runs->packed)
            greatest = unpack(runs, numbers, some);
        else
            for (size_t i = 0; i < some; i++)
                numbers[i] = greatest;
        if (greatest >= limit)
            return false;

        runs->left -= some;
        numbers += some;
        count -= some;
    }
    return true;
}

bool runs_pass_all(struct runs *runs, uint32_t number, size_t count) {
    bool passes =
        begin_run(runs) && !runs->packed && runs->repeated == number && runs->left >= count;

    runs->left -= passes ? count : 0;
    return passes;
}
