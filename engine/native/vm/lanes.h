/*
 * Runs a program on 64 records at once, each in a lane with registers of its own. An instruction is
 * dispatched once for all the lanes that have reached it, and a test parts them without a branch.
 *
 * Lanes run out of the records' order, so nothing in them may have an effect. A lane that comes to
 * a call-out, an accumulator or a limit is dropped: it goes nowhere, and does not finish.
 */
#pragma once

#include "native/vm/activation.h"
#include "native/vm/lane_set.h"

enum {
    MOST_PER_LANE = 4, /* outputs */
    MOST_TURNS = 4096,
    MOST_LANE_REGISTERS = 1024
};

/* One instruction, done for some lanes. */
struct turn {
    struct instruction *at;
    lane_set active;
};

struct lanes {
    struct value *registers; /* each has a value for every lane */
    struct value *initial;   /* what they were given: BAIL, but for constants and externals */
    struct value failures[LANES];

    /* If set, it sees each turn first. It gives the lanes for which the turn is still to be done.
     */
    lane_set (*intercept)(struct lanes *lanes, struct instruction *at, lane_set active);
    void *context;

    lane_set *waiting; /* by instruction */
    size_t first;      /* the highest place at which any may wait */
    lane_set finished;

    struct value outputs[MOST_PER_LANE][LANES];
    lane_set emitted[MOST_PER_LANE];

    size_t turn_count;
    struct turn turns[MOST_TURNS];
};

static inline bool lanes_can_run(const struct program *program) {
    return program->order.count && program->registers.count <= MOST_LANE_REGISTERS;
}

struct lanes *lanes_new(const struct activation *activation);
void lanes_free(struct lanes *lanes); /* accepts NULL */

/* Runs some lanes from an instruction until each has finished its record or been dropped. */
void lanes_run(struct lanes *lanes, const struct machine *machine, const struct instruction *start,
               lane_set set);

static inline struct value *lanes_register(const struct lanes *lanes, uint32_t offset) {
    return machine_register(lanes->registers, offset * LANES);
}

static inline void lanes_fill(struct value *values, struct value value, lane_set set) {
    EACH_LANE (set)
        value_store(&values[lane], value);
}

/* The rest is for `intercept`. */

HOT void lanes_send(struct lanes *lanes, lane_set set, const struct instruction *to) {
    if (!set)
        return;
    if (to->opcode == OP_RECORD) {
        lanes->finished |= set;
        return;
    }
    lanes->waiting[to->place] |= set;
    lanes->first = MAX(lanes->first, to->place);
}

static inline void lanes_log_turn(struct lanes *lanes, struct instruction *at, lane_set active) {
    if (lanes->turn_count < MOST_TURNS)
        lanes->turns[lanes->turn_count++] = (struct turn){at, active};
}

/* Does an OP_EMIT, with None in the place of its operand. */
void lanes_emit_none(struct lanes *lanes, const struct machine *machine,
                     const struct instruction *at, lane_set active);
