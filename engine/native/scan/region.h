/*
 * A region is the instructions, from the reading of one field on, that use nothing but that field,
 * constants and what they have made themselves. In
 *
 *     (urlparse(hit["referrer"]).netloc, hit["size"])
 *
 * it is all up to the reading of "size". Lanes have no effects, so a region does the same for every
 * row with the same code.
 */
#pragma once

#include "native/scan/row_plan.h"

enum {
    REGION_MOST_REGISTERS = 63,
    REGION_MOST_EXITS = 16
};

enum membership {
    REGION_OUTSIDE,
    REGION_COMPUTES,
    REGION_USES_ROW /* as row_plan_use() says of the entry's column */
};

struct region_exit {
    struct instruction *to;
    uint64_t outputs; /* a bit for each of the region's registers that may be read from there on */
};

struct region {
    const struct row_use *entry;
    uint8_t *members; /* an enum membership, by place */
    bool only_reads;  /* it does no work on the field, but perhaps to put it in a tuple */

    uint32_t registers[REGION_MOST_REGISTERS]; /* that it writes */
    size_t register_count;
    struct region_exit exits[REGION_MOST_EXITS];
    size_t exit_count;
};

/* False if there is none that can be worked with. */
bool region_find(struct region *region, struct row_plan *plan, const struct row_use *entry);

/* Whether any of its registers is read afterwards. Otherwise it only chooses a way. */
bool region_has_outputs(const struct region *region);
