#include "native/vm/lockstep.h"

enum {
    FEWEST_LANES = 8,
    TURN_COST = 3, /* in instructions of the machine, of which a lane saves about half */
    ROW_COST = 16, /* of building a record of columns, which the machine would need */
    MOST_LOSSES = 4096
};

/* The compiler would put a slow string instruction in the place of a memcpy() of known bounds. */
static void *(*const volatile copy)(void *, const void *, size_t) = memcpy;

void lockstep_release(struct lockstep *lockstep) {
    lanes_free(lockstep->lanes);
}

/* The machine itself needs real records. */
static bool build_records(const struct lockstep *lockstep, struct machine *machine, size_t count) {
    if (scan_has_rows(lockstep->scan) &&
        !scan_build(lockstep->scan, machine->taken, count, machine->error))
        machine->broken = true;
    return !machine->broken;
}

/* Runs the next record and no other. False if the lanes after it cannot be used. */
static bool run_alone(struct machine *machine, enum outcome *outcome) {
    const struct instruction *entry = machine->program->entry;
    size_t count = machine->input.count;
    bool exposed = binding_externals_are_exposed();

    machine->origin = batch_origin(&machine->input, machine->taken);
    *machine_register(machine->registers, entry->out) =
        machine_shield(machine->input.records[machine->taken], machine->arena);
    machine->input.count = ++machine->taken;
    machine->at = entry->next;
    *outcome = machine_run(machine);
    machine->input.count = count;
    return *outcome == OUTCOME_PAUSED && machine->at == entry &&
           machine->arena->size <= BATCH_MEMORY &&
           machine->emitted <= MOST_OUTPUTS - LANES * MOST_PER_LANE &&
           exposed == binding_externals_are_exposed();
}

/* Emits what some finished lanes gave. The first lane had the record at `start`. */
static void take_outputs(const struct lanes *lanes, struct machine *machine, size_t start,
                         lane_set set) {
    static const uint64_t no_origins[LANES];
    const uint64_t *origins = machine->input.origins ? machine->input.origins + start : no_origins;
    struct value *outputs = machine->outputs;
    uint64_t *output_origins = machine->origins;
    size_t emitted = machine->emitted;

    set &= lanes->emitted[0];
    if (set && !(set & (set + 1)) && !lanes->emitted[1]) {
        size_t count = lane_span(set);

        copy(outputs + emitted, lanes->outputs[0], count * sizeof *outputs);
        copy(output_origins + emitted, origins, count * sizeof *origins);
        machine->emitted += count;
        return;
    }
    EACH_LANE (set) {
        size_t i = 0;

        do {
            output_origins[emitted] = origins[lane];
            outputs[emitted++] = lanes->outputs[i][lane];
        } while (++i < MOST_PER_LANE && UNLIKELY(lanes->emitted[i] & THIS_LANE));
    }
    machine->emitted = emitted;
}

/* Counts instructions as the machine would have, and keeps the score against it. */
static void count_turns(struct lockstep *lockstep, const struct lanes *lanes, lane_set used) {
    int64_t losses = lockstep->losses;

    if (scan_has_rows(lockstep->scan))
        losses -= (int64_t)ROW_COST * __builtin_popcountll(used);
    for (const struct turn *turn = lanes->turns; turn < lanes->turns + lanes->turn_count; turn++) {
        int useful = __builtin_popcountll(turn->active & used);

        turn->at->runs += (uint64_t)useful;
        losses += 2 * TURN_COST + __builtin_popcountll(turn->active & ~used) - useful;
    }
    lockstep->losses = MAX(losses, -MOST_LOSSES);
}

static struct lanes *prepare_lanes(struct lockstep *lockstep, struct activation *activation) {
    struct machine *machine = &activation->machine;

    if (scan_has_rows(lockstep->scan))
        return scan_lanes(lockstep->scan, machine->taken, machine->arena);
    return lockstep->lanes = lockstep->lanes ?: lanes_new(activation);
}

/* Gives the records' outputs in their order. False if the machine must pause, or is broken. */
static bool run_group(struct lockstep *lockstep, struct activation *activation,
                      enum outcome *outcome) {
    struct lanes *lanes = prepare_lanes(lockstep, activation);
    struct machine *machine = &activation->machine;
    const struct instruction *entry = machine->program->entry;
    size_t start = machine->taken, count = MIN(machine->input.count - start, LANES);
    lane_set used = 0;
    bool going = true;

    copy(lanes_register(lanes, entry->out), machine->input.records + start,
         count * sizeof(struct value));
    lanes_run(lanes, machine, entry->next, first_lanes(count));
    if (!build_records(lockstep, machine, 0))
        return false;

    lane_set dropped = first_lanes(count) & ~lanes->finished;
    EACH_LANE (dropped) {
        take_outputs(lanes, machine, start, lanes->finished & (THIS_LANE - 1) & ~used);
        used = lanes->finished & (THIS_LANE - 1);
        machine->taken = start + lane;
        if (!(going = build_records(lockstep, machine, 1) && run_alone(machine, outcome)))
            break;
    }
    if (going) {
        take_outputs(lanes, machine, start, lanes->finished & ~used);
        used = lanes->finished;
        machine->taken = start + count;
    }
    count_turns(lockstep, lanes, used);
    return going;
}

enum mode {
    MODE_UNKNOWN,
    MODE_NEVER,
    MODE_WHERE_IT_PAYS,
    MODE_ALWAYS
};

static enum mode mode(void) {
    static enum mode known;

    if (UNLIKELY(known == MODE_UNKNOWN)) {
        const char *setting = getenv("RDDFS_LOCKSTEP") ?: "";

        known = strcmp(setting, "never") == 0    ? MODE_NEVER
                : strcmp(setting, "always") == 0 ? MODE_ALWAYS
                                                 : MODE_WHERE_IT_PAYS;
    }
    return known;
}

static bool pays(const struct lockstep *lockstep, size_t records) {
    if (mode() == MODE_WHERE_IT_PAYS)
        return lockstep->losses < MOST_LOSSES &&
               records >= (scan_has_rows(lockstep->scan) ? 1 : FEWEST_LANES);
    return mode() == MODE_ALWAYS && records > 0;
}

static bool suits(const struct lockstep *lockstep, const struct machine *machine) {
    const struct program *program = machine->program;

    return lanes_can_run(program) && machine->at == program->entry &&
           machine->most_emitted == MOST_OUTPUTS &&
           pays(lockstep, machine->input.count - machine->taken);
}

enum outcome lockstep_run(struct lockstep *lockstep, struct activation *activation) {
    struct machine *machine = &activation->machine;
    enum outcome outcome = OUTCOME_PAUSED;

    while (suits(lockstep, machine)) {
        if (machine->emitted >= BATCH_RECORDS || machine->arena->size > BATCH_MEMORY)
            return OUTCOME_PAUSED;
        if (!run_group(lockstep, activation, &outcome))
            return machine->broken ? OUTCOME_FAILED : outcome;
    }
    if (!build_records(lockstep, machine, machine->input.count - machine->taken))
        return OUTCOME_FAILED;
    return machine_run(machine);
}
