/* Masks with a bit for each of 64 bytes, for which NEON has no instruction. */
#pragma once

#include "base/cpu.h"

#ifdef CPU_NEON

#include <arm_neon.h>

/* Gives 0xff for each byte that is wanted, and 0 for the others. */
typedef uint8x16_t neon_test(uint8x16_t bytes, char argument);

static inline uint8x16_t neon_is_byte(uint8x16_t bytes, char byte) {
    return vceqq_u8(bytes, vdupq_n_u8((uint8_t)byte));
}

/* Each byte keeps its own bit of eight, and three rounds of adding neighbours bring those together.
 */
static inline __attribute__((always_inline)) uint64_t neon_mask(const char *block, neon_test *test,
                                                                char argument) {
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    const uint8x16x4_t quarters = vld1q_u8_x4((const uint8_t *)block);
    uint8x16_t low =
        vpaddq_u8(test(quarters.val[0], argument) & bits, test(quarters.val[1], argument) & bits);
    uint8x16_t high =
        vpaddq_u8(test(quarters.val[2], argument) & bits, test(quarters.val[3], argument) & bits);
    uint8x16_t all = vpaddq_u8(low, high);

    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(all, all)), 0);
}

#endif
