#include "native/scan/tally_rows.h"

struct outputs {
    VECTOR(struct value) records;
    VECTOR(uint32_t) counts, groups;
    VECTOR(struct arena) arenas; /* lanes give up in one that has grown large */
};

static void count_steps(struct selection *selection, const struct lanes *lanes,
                        const uint32_t *rows) {
    for (const struct turn *turn = lanes->turns; turn < lanes->turns + lanes->turn_count; turn++) {
        uint32_t step = row_plan_step_bit(selection->plan, turn->at);

        EACH_LANE (step ? turn->active : 0)
            selection->step_records[__builtin_ctz(step)] += selection->counts[rows[lane]];
    }
}

/* False if some row needs CPython, or has an effect. */
static bool run_some(struct selection *selection, struct lane_rows *lane_rows, size_t first,
                     struct outputs *outputs) {
    struct machine machine = selection->plan->activation->machine;
    const struct instruction *entry = machine.program->entry;
    const uint32_t *rows = selection->rows + first;
    size_t count = MIN(selection->count - first, LANES);

    if (!outputs->arenas.count || vector_last(&outputs->arenas).size > BATCH_MEMORY / 2)
        vector_push(&outputs->arenas, (struct arena){0});
    machine.arena = &vector_last(&outputs->arenas);

    struct lanes *lanes = lane_rows_begin(lane_rows, rows, machine.arena);
    lane_rows_records(selection->plan->chunk, rows, count, lanes_register(lanes, entry->out),
                      machine.arena);
    lanes_run(lanes, &machine, entry->next, first_lanes(count));

    count_steps(selection, lanes, rows);
    EACH_LANE (lanes->emitted[0]) {
        for (size_t i = 0; i < MOST_PER_LANE && lanes->emitted[i] & THIS_LANE; i++) {
            vector_push(&outputs->records, lanes->outputs[i][lane]);
            vector_push(&outputs->counts, selection->counts[rows[lane]]);
            vector_push(&outputs->groups, selection->groups[rows[lane]]);
        }
    }
    return lanes->finished == first_lanes(count);
}

bool tally_rows(struct tally *tally, struct selection *selection, struct lane_rows *rows,
                bool *taken, struct error *error) {
    enum {
        MOST_ARENAS = 4
    };
    struct outputs outputs = {0};
    bool is_pure = true;

    for (size_t first = 0; is_pure && first < selection->count; first += LANES)
        is_pure = run_some(selection, rows, first, &outputs) && outputs.arenas.count <= MOST_ARENAS;

    struct tallied tallied = {{outputs.records.items, outputs.records.count},
                              outputs.counts.items,
                              outputs.groups.items,
                              selection->measures};
    *taken = false;
    bool ok =
        !is_pure || selection->plan->chunk->failed || tally->take(tally, &tallied, taken, error);

    vector_each (arena, &outputs.arenas)
        arena_release(arena);
    vector_release(&outputs.arenas);
    vector_release(&outputs.records);
    vector_release(&outputs.counts);
    vector_release(&outputs.groups);
    return ok;
}
