/*
 * Datetimes in a zone of zoneinfo's. One is an instance that holds the same moment at a fixed
 * offset, and the zone's key. What only reads it is done on that moment. The rest is CPython's:
 * arithmetic and comparisons, which may go by the wall clock, and any day near a change of offset.
 */
#include "native/vm/primitive.h"

#include "base/map.h"
#include "format/calendar.h"
#include "record/cpython.h"
#include "record/shape.h"

enum zoned_field {
    MOMENT,
    ZONE
};

enum {
    MOST_DAYS = 1 << 18, /* that are remembered, in all zones */
    UNSTEADY = 1,        /* in place of an offset, which is kept as a number above this */
    OFFSET_BIAS = UNSTEADY + DAY_SECONDS
};

/* No attribute has such a name. */
static struct known_shape zoned_shape = KNOWN_SHAPE("o!zoned\0(moment)\0(zone)");

/* The zone's offset in seconds, if it stays the same from the day before to the day after. */
static bool find_offset(struct value zone, int64_t microseconds, struct arena *arena,
                        int32_t *offset) {
    static struct map days;
    struct value arguments[] = {zone, value_int(microseconds / DAY_MICROSECONDS)}, answer;
    struct digest key = digest_of(value_slice(zone));
    struct error error; /* it is met again when Python does the whole call */

    key.low += (uint64_t)arguments[1].integer;
    size_t known = map_get_number(&days, key);
    if (!known && days.count < MOST_DAYS &&
        cpython_call_named("rddfs.worker.zones", "steady_offset", arguments, COUNT_OF(arguments),
                           arena, &answer, &error)) {
        known = answer.kind == VALUE_INT ? (size_t)(answer.integer + OFFSET_BIAS) : UNSTEADY;
        map_put_number(&days, key, known);
    }
    *offset = (int32_t)known - OFFSET_BIAS;
    return known > UNSTEADY;
}

/* A datetime and a zone. The variant says whether its clock is kept, or the moment that it means.
 */
static struct value put_in_zone(const struct call *call) {
    const struct shape *shape = shape_known(&zoned_shape);
    struct value moment = call->arguments[0], zone = call->arguments[1];
    int64_t time = call->variant ? datetime_wall(moment) : moment.integer;
    int32_t offset;

    if (!shape || moment.kind != VALUE_DATETIME || (moment.flags & DATETIME_FOLD) ||
        !find_offset(zone, time, call->arena, &offset))
        return BAIL;

    ASSERT(call->variant || (moment.flags & DATETIME_AWARE));
    struct value zoned = value_instance(shape, call->arena);
    zoned.items[MOMENT] =
        value_datetime(call->variant ? time : time + offset * MICROSECONDS, offset, DATETIME_AWARE);
    zoned.items[ZONE] = zone;
    return zoned;
}

static struct value field(const struct call *call) {
    struct value zoned = call->arguments[0];

    return shape_is(zoned, &zoned_shape) ? value_load(&zoned.items[call->variant]) : BAIL;
}

const struct primitive zone_primitives[] = {
    {"time_seen_in_zone", "ds", put_in_zone, false},
    {"time_put_in_zone", "ds", put_in_zone, true},
    {"time_out_of_zone", "v", field, MOMENT},
    {"time_zone_key", "v", field, ZONE},
    {0},
};
