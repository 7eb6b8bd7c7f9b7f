#include "native/scan/scan.h"

#include "native/scan/bounds.h"
#include "native/scan/tally_rows.h"

enum {
    MOST_REFUSALS = 3, /* of tallies in a row, after which only one chunk in so many is tried: */
    RETRY_INTERVAL = 32,
    LEAST_SAVING = 2 /* a tally is worth its set-up if it runs no more than one row in so many */
};

struct scan {
    struct stream stream;
    struct stream *input;
    struct tally *tally;
    size_t *refusals;
    bool builds_always;

    struct row_plan plan;
    struct lane_rows lane_rows;
    struct selection selection;
    uint64_t first_origin;
    size_t given; /* of the selection's rows */

    /* The latest batch. */
    const uint32_t *rows; /* NULL unless it is of rows */
    struct arena arena;
    struct value records[BATCH_RECORDS];
    uint64_t origins[BATCH_RECORDS];
};

static bool check_chunk(const struct scan *scan, struct error *error) {
    const struct chunk *chunk = scan->plan.chunk;

    if (chunk->failed)
        *error = chunk->failure;
    return !chunk->failed;
}

static bool try_tally(struct scan *scan, struct error *error) {
    struct selection *selection = &scan->selection;
    bool taken = false;

    if (selection->count <= selection->tallied / LEAST_SAVING &&
        !tally_rows(scan->tally, selection, &scan->lane_rows, &taken, error))
        return false;

    *scan->refusals = taken ? 0 : *scan->refusals + (selection->tallied >= BATCH_RECORDS);
    if (taken)
        selection->count = 0;
    else if (selection->count < selection->tallied)
        selection_make(selection, &scan->plan, NULL);
    return true;
}

static bool may_tally(struct scan *scan) {
    if (!scan->tally || scan->builds_always)
        return false;
    if (*scan->refusals < MOST_REFUSALS || *scan->refusals % RETRY_INTERVAL == 0)
        return true;
    ++*scan->refusals;
    return false;
}

static bool start_chunk(struct scan *scan, const struct batch *batch, struct error *error) {
    const struct program *program = scan->plan.program;
    bool tallies = may_tally(scan);

    row_plan_start(&scan->plan, batch->chunk);
    scan->first_origin = batch->first_origin;
    scan->given = scan->selection.count = 0;
    if (bounds_rule_out_chunk(&scan->plan)) {
        batch->chunk->is_skipped = true;
        return true;
    }

    selection_make(&scan->selection, &scan->plan, tallies ? scan->tally : NULL);
    if (tallies && scan->selection.count && !try_tally(scan, error))
        return false;
    for (size_t step = 0; step < program->steps.count; step++)
        program->steps.items[step].counter->runs += scan->selection.step_records[step];
    return check_chunk(scan, error);
}

static bool give_rows(struct scan *scan, struct batch *batch, struct error *error) {
    size_t count = MIN(scan->selection.count - scan->given, BATCH_RECORDS);
    const uint32_t *rows = scan->selection.rows + scan->given;

    scan->given += count;
    scan->rows = scan->builds_always ? NULL : rows;
    arena_reset(&scan->arena);
    (scan->rows ? lane_rows_records : chunk_get)(scan->plan.chunk, rows, count, scan->records,
                                                 &scan->arena);
    for (size_t i = 0; i < count; i++)
        scan->origins[i] = scan->first_origin + rows[i];
    *batch = (struct batch){scan->records, count, scan->first_origin ? scan->origins : NULL};
    return check_chunk(scan, error);
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct scan *scan = CONTAINER_OF(stream, struct scan, stream);

    scan->rows = NULL;
    while (scan->given == scan->selection.count) {
        if (!stream_next(scan->input, batch, error))
            return false;
        if (!batch->chunk)
            return true;
        if (!start_chunk(scan, batch, error))
            return false;
    }
    return give_rows(scan, batch, error);
}

static void take_demand(struct stream *stream, struct demand demand) {
    struct scan *scan = CONTAINER_OF(stream, struct scan, stream);

    scan->tally = demand.tally;
    scan->lane_rows.cutoff = demand.cutoff;
    scan->plan.only_counts = demand.only_counts;
}

static void release(struct stream *stream) {
    struct scan *scan = CONTAINER_OF(stream, struct scan, stream);

    arena_release(&scan->arena);
    selection_release(&scan->selection);
    lane_rows_release(&scan->lane_rows);
    row_plan_release(&scan->plan);
    stream_free(scan->input);
    free(scan);
}

struct scan *scan_new(struct stream *input, struct activation *activation, bool externals_are_fixed,
                      size_t *refusals) {
    struct scan *scan = NEW(struct scan);

    scan->stream = (struct stream){next, release, take_demand};
    scan->input = input;
    scan->refusals = refusals;
    scan->plan = (struct row_plan){activation, activation->machine.program, externals_are_fixed};
    scan->lane_rows.plan = &scan->plan;
    return scan;
}

struct stream *scan_stream(struct scan *scan) {
    return &scan->stream;
}

bool scan_has_rows(const struct scan *scan) {
    return scan && scan->rows;
}

struct lanes *scan_lanes(struct scan *scan, size_t first, struct arena *arena) {
    return lane_rows_begin(&scan->lane_rows, scan->rows + first, arena);
}

bool scan_build(struct scan *scan, size_t first, size_t count, struct error *error) {
    while (count && scan->records[first].kind != VALUE_ROW)
        first++, count--;
    if (count)
        chunk_get(scan->plan.chunk, scan->rows + first, count, scan->records + first, &scan->arena);
    return check_chunk(scan, error);
}

void scan_build_always(struct scan *scan) {
    scan->builds_always = true;
}
