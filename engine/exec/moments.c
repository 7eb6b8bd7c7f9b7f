#include "exec/moments.h"

#include <math.h>

enum field {
    COUNT,
    MEAN,
    SQUARES,
    HIGH,
    LOW,
    FIELDS
};

static bool is_state(struct value state) {
    if (state.kind != VALUE_TUPLE || (state.size != HIGH && state.size != FIELDS))
        return false;
    for (size_t i = 0; i < state.size; i++)
        if (state.items[i].kind != (i == COUNT ? VALUE_INT : VALUE_FLOAT))
            return false;
    return true;
}

/* Python compares an int with a float exactly, so a large one is left to it. */
static bool as_real(struct value record, double *real) {
    const int64_t exact = INT64_C(1) << 53;

    *real = record.kind == VALUE_FLOAT ? record.real : (double)record.integer;
    return record.kind == VALUE_FLOAT ||
           (record.kind == VALUE_INT && record.integer <= exact && record.integer >= -exact);
}

size_t moments_add(struct value *state, const struct value *records, size_t count) {
    if (!is_state(*state))
        return 0;

    struct value *fields = state->items;
    bool has_extremes = state->size == FIELDS;
    double mean = fields[MEAN].real, squares = fields[SQUARES].real, value;
    double high = has_extremes ? fields[HIGH].real : 0, low = has_extremes ? fields[LOW].real : 0;
    int64_t earlier = fields[COUNT].integer;
    size_t added = 0;

    while (added < count && as_real(records[added], &value)) {
        double distance = value - mean;

        mean += distance / (double)(earlier + (int64_t)++added);
        squares += distance * (value - mean);
        high = value > high || isnan(value) ? value : high;
        low = value < low || isnan(value) ? value : low;
    }

    fields[COUNT].integer += (int64_t)added;
    fields[MEAN].real = mean;
    fields[SQUARES].real = squares;
    if (has_extremes) {
        fields[HIGH].real = high;
        fields[LOW].real = low;
    }
    return added;
}
