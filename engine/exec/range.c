#include "exec/range.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    BOUND_FIRST,
    BOUND_STRIDE,
    BOUND_COUNT,
    BOUNDS
};

struct range {
    struct stream stream;
    uint64_t next, stride, left; /* unsigned, since `next` may wrap after the last */
    struct value records[BATCH_RECORDS];
};

static bool range_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct range *range = CONTAINER_OF(stream, struct range, stream);
    size_t count = MIN(range->left, BATCH_RECORDS);

    (void)error;
    for (size_t i = 0; i < count; i++, range->next += range->stride)
        range->records[i] = value_int((int64_t)range->next);
    range->left -= count;
    task_metrics.records += count;
    *batch = (struct batch){range->records, count, NULL};
    return true;
}

static void range_free(struct stream *stream) {
    free(CONTAINER_OF(stream, struct range, stream));
}

static bool read_bounds(struct stream *bounds, struct batch *batch, struct error *error) {
    if (!stream_next(bounds, batch, error))
        return false;

    bool sound = batch->count == BOUNDS;
    for (size_t i = 0; i < batch->count; i++)
        sound &= batch->records[i].kind == VALUE_INT;
    return sound || error_set(error, EIO, "a range arrived malformed");
}

struct stream *range_stream(struct stream *bounds, struct error *error) {
    struct range *range = NULL;
    uint64_t counted = task_metrics.records;
    struct batch batch;

    if (bounds && read_bounds(bounds, &batch, error)) {
        range = NEW(struct range);
        range->stream = (struct stream){.next = range_next, .free = range_free};
        range->next = (uint64_t)batch.records[BOUND_FIRST].integer;
        range->stride = (uint64_t)batch.records[BOUND_STRIDE].integer;
        range->left = (uint64_t)batch.records[BOUND_COUNT].integer;
    }
    task_metrics.records = counted;
    stream_free(bounds);
    return range ? &range->stream : NULL;
}
