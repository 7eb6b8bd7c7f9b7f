#include "native/scan/periods.h"

#include "format/calendar.h"
#include "native/scan/data_flow.h"
#include "record/scalar.h"

#define MINUTE (60 * MICROSECONDS)
#define HOUR (60 * MINUTE)
#define DAY DAY_MICROSECONDS
#define SAMPLE (59 * MICROSECONDS) /* into its period, where a time that is cut short is not */

/* How far into its period the column's least time is. */
static uint64_t lead_of(const struct column *times, uint64_t period) {
    struct value first = times->model;

    first.integer = times->base;
    return (uint64_t)datetime_wall(first) % period;
}

static uint64_t period_of_format(struct value format) {
    static const char OF_DAY[] = "%ABGUVWYabdjmuwyz", OF_HOUR[] = "HIp";
    uint64_t period = format.kind == VALUE_STR ? DAY : 0;

    for (size_t i = 0; period && i < format.size; i++) {
        if (format.text[i] != '%')
            continue;

        int letter = ++i < format.size ? format.text[i] : 0;
        if (memchr(OF_HOUR, letter, sizeof OF_HOUR - 1))
            period = MIN(period, HOUR);
        else if (!memchr(OF_DAY, letter, sizeof OF_DAY - 1))
            period = letter == 'M' ? MINUTE : 0;
    }
    return period;
}

/* As in time.replace(minute=0, second=0), which has a bit for each of those fields. */
static uint64_t period_of_replacing(struct value fields, const struct column *times) {
    bool has_fractions = lead_of(times, MICROSECONDS) || times->scale % MICROSECONDS;
    uint64_t kept = fields.kind == VALUE_INT ? ~(uint64_t)fields.integer : UINT64_MAX;

    if (kept >> FIELD_SECOND & 1 || (has_fractions && kept >> FIELD_MICROSECOND & 1))
        return 0;
    return kept >> FIELD_MINUTE & 1 ? MINUTE : kept >> FIELD_HOUR & 1 ? HOUR : DAY;
}

/* The longest period for all of whose times the instruction does the same, or 0. */
static uint64_t period_of(const struct row_plan *plan, const struct instruction *at,
                          const struct column *times) {
    static const struct {
        const char *primitive;
        uint64_t period;
    } PARTS[] = {{"time_date", DAY},       {"time_year", DAY},        {"time_month", DAY},
                 {"time_day", DAY},        {"time_weekday", DAY},     {"time_toordinal", DAY},
                 {"time_isoweekday", DAY}, {"time_isocalendar", DAY}, {"time_hour", HOUR},
                 {"time_minute", MINUTE}};

    if (at->opcode == OP_MOVE || at->opcode == OP_IS_NONE || at->opcode == OP_BOUND)
        return DAY;
    if (at->opcode != OP_CALL)
        return 0;

    const char *name = at->primitive->name;
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strcmp(name, PARTS[i].primitive) == 0)
            return PARTS[i].period;
    if (strcmp(name, "strftime") == 0)
        return period_of_format(row_plan_constant(plan, at->operands[1].offset));
    if (strcmp(name, "time_replace") == 0)
        return period_of_replacing(row_plan_constant(plan, at->operands[1].offset), times);
    return 0;
}

struct column *periods_of(struct row_plan *plan, const struct region *region) {
    const struct column *times = region->entry->field;
    uint64_t period = DAY;

    if (times->model.kind != VALUE_DATETIME || times->coding != CODING_INTEGERS || !times->domain)
        return NULL;
    for (size_t place = 0; place < plan->program->order.count; place++)
        if (region->members[place] == REGION_COMPUTES)
            period = MIN(period, period_of(plan, plan->program->order.items[place], times) ?: DAY);

    uint64_t count = (lead_of(times, period) + (times->domain - 1) * times->scale) / period + 1;
    if (count > MIN(times->domain, plan->chunk->rows) / 2)
        return NULL;

    struct column *periods = arena_copy(&plan->arena, times, sizeof *times);
    periods->base += SAMPLE - (int64_t)lead_of(times, period);
    periods->scale = period;
    periods->domain = count;
    periods->width = sizeof(uint32_t);
    periods->codes = NULL;
    return periods;
}

HOT void fill_as(uint64_t period, uint32_t *filled, const struct column *times,
                 uint64_t first_odd) {
    const uint64_t lead = lead_of(times, period), scale = times->scale, domain = times->domain;
    const size_t rows = times->chunk->rows;

    WITH_CODES(
        times, for (size_t row = 0; row < rows; row++) {
            uint64_t code = codes[row];

            filled[row] = (uint32_t)(LIKELY(code < domain) ? (lead + code * scale) / period
                                                           : code - domain + first_odd);
        })
}

/* Each period has a loop, since dividing by a constant is several times faster. */
void periods_fill(struct row_plan *plan, struct column *periods, const struct column *times) {
    uint32_t *filled = arena_allocate(&plan->arena, plan->chunk->rows * sizeof *filled);

    periods->codes = filled;
    if (periods->scale == DAY)
        fill_as(DAY, filled, times, periods->domain);
    else if (periods->scale == HOUR)
        fill_as(HOUR, filled, times, periods->domain);
    else
        fill_as(MINUTE, filled, times, periods->domain);
}

bool periods_may_be_sample(struct value value) {
    return value.kind == VALUE_DATETIME && datetime_wall(value) % MINUTE == SAMPLE;
}

bool periods_are_exceeded(const struct row_plan *plan, const struct column *periods,
                          const struct column *times, const struct lanes *lanes,
                          const struct instruction *at, lane_set active) {
    uint32_t offsets[MOST_OPERANDS];

    for (size_t count = flow_operands(plan, at, offsets); count--;)
        EACH_LANE (active)
            if (periods_may_be_sample(lanes_register(lanes, offsets[count])[lane]))
                return period_of(plan, at, times) < periods->scale;
    return false;
}
