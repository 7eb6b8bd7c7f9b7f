/* What a region (region.h) does for each code of its field, worked out once for the chunk. */
#pragma once

#include "columns/dictionary.h"
#include "native/scan/region.h"

/* The number of a route, or one of these. */
enum {
    ROUTE_UNKNOWN,
    ROUTE_UNSURE, /* it needs CPython, or gives something that rows cannot share */
    FIRST_ROUTE,
    MOST_ROUTES = 32
};

/* One way through the region. */
struct route {
    const struct region_exit *exit;
    uint32_t steps;       /* a bit for each that it enters */
    struct value failure; /* the latest, or VALUE_END */
};

struct region_results {
    struct region region;
    struct row_plan *plan;
    struct column *field; /* or its periods (periods.h) */
    size_t code_count;

    struct route routes[MOST_ROUTES];
    size_t route_count;
    uint8_t *route_of; /* by code */
    bool has_unsure;

    /* Codes that give the same outputs are of one *class*. */
    uint32_t *class_of; /* by code */
    struct dictionary classes;
    VECTOR(const struct value *) outputs; /* by class; VALUE_END leaves a register as it was */
    struct buffer encoded;
};

/* For a ROW_FIELD. NULL unless so few codes do so much that this pays. */
struct region_results *region_results_of(struct row_plan *plan, struct row_use *use);

/* Works out the codes of these rows, which are all of the chunk's if there are so many. */
void region_results_prepare(struct region_results *results, const uint32_t *rows, size_t count);

/* Takes lanes through the region, given each one's row. Gives those that it cannot. */
lane_set region_results_apply(struct region_results *results, struct lanes *lanes,
                              const uint32_t *rows, lane_set active);
