#include "native/scan/minutes.h"

#include "native/scan/data_flow.h"
#include "record/scalar.h"

#define MINUTE (60 * MICROSECONDS)

/* How far into its minute the column's least time is. */
static uint64_t lead_of(const struct column *times) {
    struct value first = times->model;

    first.integer = times->base;
    return (uint64_t)(datetime_wall(first) % MINUTE);
}

struct column *minutes_of(struct row_plan *plan, const struct column *times) {
    if (times->model.kind != VALUE_DATETIME || times->coding != CODING_INTEGERS || !times->domain)
        return NULL;

    uint64_t count = (lead_of(times) + (times->domain - 1) * times->scale) / MINUTE + 1;
    if (count > MIN(times->domain, plan->chunk->rows) / 2)
        return NULL;

    struct column *minutes = arena_copy(&plan->arena, times, sizeof *times);
    minutes->base -= (int64_t)lead_of(times);
    minutes->scale = MINUTE;
    minutes->domain = count;
    minutes->width = sizeof(uint32_t);
    minutes->codes = NULL;
    return minutes;
}

void minutes_fill(struct row_plan *plan, struct column *minutes, const struct column *times) {
    const uint64_t lead = lead_of(times), scale = times->scale, domain = times->domain;
    const uint64_t first_odd = minutes->domain;
    const size_t rows = plan->chunk->rows;
    uint32_t *filled = arena_allocate(&plan->arena, rows * sizeof *filled);

    minutes->codes = filled;
    WITH_CODES(
        times, for (size_t row = 0; row < rows; row++) {
            uint64_t code = codes[row];

            filled[row] = (uint32_t)(LIKELY(code < domain) ? (lead + code * scale) / MINUTE
                                                           : code - domain + first_odd);
        })
}

static bool shows_seconds(struct value format) {
    static const char COARSE[] = "%ABGHIMUVWYabdjmpuwyz";

    if (format.kind != VALUE_STR)
        return true;
    for (size_t i = 0; i < format.size; i++)
        if (format.text[i] == '%' &&
            (++i == format.size || !memchr(COARSE, format.text[i], sizeof COARSE - 1)))
            return true;
    return false;
}

static bool ignores_seconds(const struct row_plan *plan, const struct instruction *at) {
    static const char *const COARSE[] = {
        "time_date",   "time_year",    "time_month",     "time_day",        "time_hour",
        "time_minute", "time_weekday", "time_toordinal", "time_isoweekday", "time_isocalendar"};

    if (at->opcode != OP_CALL)
        return at->opcode == OP_MOVE || at->opcode == OP_IS_NONE || at->opcode == OP_BOUND;
    for (size_t i = 0; i < COUNT_OF(COARSE); i++)
        if (strcmp(at->primitive->name, COARSE[i]) == 0)
            return true;
    return strcmp(at->primitive->name, "strftime") == 0 &&
           !shows_seconds(row_plan_constant(plan, at->operands[1].offset));
}

bool minutes_are_exceeded(const struct row_plan *plan, const struct lanes *lanes,
                          const struct instruction *at, lane_set active) {
    uint32_t offsets[MOST_OPERANDS];

    for (size_t count = flow_operands(plan, at, offsets); count--;)
        EACH_LANE (active)
            if (lanes_register(lanes, offsets[count])[lane].kind == VALUE_DATETIME)
                return !ignores_seconds(plan, at);
    return false;
}
