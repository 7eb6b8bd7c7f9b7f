#include "native/vm/lockstep.h"

#include "native/vm/lane_loops.h"
#include "native/vm/opcodes.h"

enum {
    FEWEST_LANES = 8,
    MOST_PER_LANE = 4, /* outputs */
    MOST_TURNS = 4096,
    MOST_LANE_REGISTERS = 1024,
    TURN_COST = 3, /* in instructions of the machine, of which a lane saves about half */
    MOST_LOSSES = 4096
};

/* One instruction, done for some lanes. */
struct turn {
    struct instruction *at;
    lane_set active;
};

struct lanes {
    struct value *registers; /* each is a column, with a value for every lane */
    struct value *initial;   /* what they were given: BAIL, but for constants and externals */
    struct value failures[LANES];

    lane_set *waiting; /* by instruction */
    size_t first;      /* the highest place at which any may wait */
    lane_set finished;

    struct value outputs[MOST_PER_LANE][LANES];
    lane_set emitted[MOST_PER_LANE];

    size_t turn_count;
    struct turn turns[MOST_TURNS];
};

static struct value *column(const struct lanes *lanes, uint32_t offset) {
    return machine_register(lanes->registers, offset * LANES);
}

static struct lanes *lanes_new(const struct activation *activation) {
    const struct program *program = activation->machine.program;
    struct lanes *lanes = memory_resize(NULL, 1, sizeof *lanes);

    lanes->registers = memory_resize(NULL, program->registers.count * LANES, sizeof(struct value));
    lanes->waiting = memory_new(program->order.count, sizeof *lanes->waiting);
    for (size_t i = 0; i < program->registers.count * LANES; i++)
        lanes->registers[i] = activation->initial[i / LANES];
    lanes->initial = activation->initial;
    return lanes;
}

void lockstep_release(struct lockstep *lockstep) {
    if (!lockstep->lanes)
        return;
    free(lockstep->lanes->registers);
    free(lockstep->lanes->waiting);
    free(lockstep->lanes);
}

static bool is_constant(const struct lanes *lanes, uint32_t offset) {
    return !is_bail(*machine_register(lanes->initial, offset));
}

/* One lane may take much, say to copy a large constant, so each that can allocate asks this. */
HOT bool is_full(const struct arena *arena) {
    return UNLIKELY(arena->size > BATCH_MEMORY);
}

/* The compiler would put a slow string instruction in the place of a memcpy() of known bounds. */
static void *(*const volatile copy)(void *, const void *, size_t) = memcpy;

/* Lanes that are sent nowhere are thereby dropped. */
HOT void send(struct lanes *lanes, lane_set set, const struct instruction *to) {
    if (!set)
        return;
    if (to->opcode == OP_RECORD) {
        lanes->finished |= set;
        return;
    }
    lanes->waiting[to->place] |= set;
    lanes->first = MAX(lanes->first, to->place);
}

#define A value_load(&a[lane])
#define B value_load(&b[lane])
#define C value_load(&c[lane])

/* Each opcode has a function, so that its loop has the processor's registers to itself. */
#define TURN(opcode)                                                                               \
    static __attribute__((noinline)) void turn_##opcode(struct lanes *lanes,                       \
                                                        const struct machine *machine,             \
                                                        struct instruction *at, lane_set active)

#define OPERANDS                                                                                   \
    __attribute__((unused)) struct value *a = column(lanes, at->a), *b = column(lanes, at->b),     \
                                         *c = column(lanes, at->c), *out = column(lanes, at->out); \
    __attribute__((unused)) struct arena *arena = machine->arena

#define TEST(opcode, expression)                                                                   \
    TURN(opcode) {                                                                                 \
        OPERANDS;                                                                                  \
        lane_set held = 0, failed = 0;                                                             \
                                                                                                   \
        EACH_LANE (active) {                                                                       \
            enum answer answer = (expression);                                                     \
                                                                                                   \
            if (is_full(arena))                                                                    \
                return;                                                                            \
            if (UNLIKELY(answer == ANSWER_BAIL)) {                                                 \
                lanes->failures[lane] = BAIL;                                                      \
                failed |= THIS_LANE;                                                               \
            } else {                                                                               \
                held |= (lane_set)answer << lane;                                                  \
            }                                                                                      \
        }                                                                                          \
        send(lanes, held, at->next);                                                               \
        send(lanes, active & ~held & ~failed, at->other);                                          \
        send(lanes, failed, at->fail);                                                             \
    }

#define COMPUTE(opcode, expression)                                                                \
    TURN(opcode) {                                                                                 \
        OPERANDS;                                                                                  \
        lane_set failed = 0;                                                                       \
                                                                                                   \
        EACH_LANE (active) {                                                                       \
            struct value given = (expression);                                                     \
                                                                                                   \
            if (is_full(arena))                                                                    \
                return;                                                                            \
            if (is_bail(given)) {                                                                  \
                lanes->failures[lane] = given;                                                     \
                failed |= THIS_LANE;                                                               \
            } else {                                                                               \
                value_store(&out[lane], given);                                                    \
            }                                                                                      \
        }                                                                                          \
        send(lanes, active & ~failed, at->next);                                                   \
        send(lanes, failed, at->fail);                                                             \
    }

#define PUT(opcode, expression)                                                                    \
    TURN(opcode) {                                                                                 \
        OPERANDS;                                                                                  \
                                                                                                   \
        EACH_LANE (active)                                                                         \
            value_store(&out[lane], (expression));                                                 \
        send(lanes, active, at->next);                                                             \
    }

#define PUTS(X)                                                                                    \
    X(CATCH, lanes->failures[lane])                                                                \
    X(ADOPT, machine_admit(machine->program->flags, &a[lane], arena))                              \
    X(SUSPEND, value_private(VALUE_RESUME, at->other))

TESTS(TEST)
COMPUTATIONS(COMPUTE)
PUTS(PUT)

/* Constants are passed once for all the lanes. */
TURN(CALL) {
    struct value arguments[MOST_OPERANDS], *out = column(lanes, at->out);
    struct call call = {arguments, at->count, at->primitive->variant, machine->arena};
    struct varying {
        const struct value *from;
        struct value *to;
        uint64_t kinds;
    } varying[MOST_OPERANDS], *end = varying;
    lane_set failed = 0;

    for (size_t i = 0; i < at->count; i++) {
        struct operand operand = at->operands[i];

        arguments[i] = *column(lanes, operand.offset);
        if (!is_constant(lanes, operand.offset) || !(operand.kinds >> arguments[i].kind & 1))
            *end++ = (struct varying){column(lanes, operand.offset), &arguments[i], operand.kinds};
    }
    EACH_LANE (active) {
        const struct varying *each = varying;

        while (each < end && pass_argument(each->from + lane, each->kinds, each->to))
            each++;

        struct value given = each < end ? BAIL : unless_nan(machine, at->primitive->run(&call));
        if (is_full(call.arena))
            return;
        if (is_bail(given))
            failed |= THIS_LANE;
        value_store(is_bail(given) ? &lanes->failures[lane] : &out[lane], given);
    }
    send(lanes, active & ~failed, at->next);
    send(lanes, failed, at->fail);
}

TURN(NEXT) {
    OPERANDS;
    lane_set ended = 0, failed = 0;

    EACH_LANE (active) {
        if (LIKELY(cursor_take(&a[lane], &out[lane])))
            continue;

        struct value item = cursor_next(&a[lane]);
        if (item.kind == VALUE_END)
            ended |= THIS_LANE;
        else if (is_bail(item))
            failed |= THIS_LANE;
        else
            value_store(&out[lane], item);
    }
    send(lanes, active & ~ended & ~failed, at->next);
    send(lanes, ended, at->other);
}

static bool export_output(const struct machine *machine, struct value value, struct value *record) {
    struct export export = {.arena = machine->arena, .keeps_externals = machine->keeps_externals};

    if (is_full(machine->arena))
        return false;
    *record = cell_export(&export, value);
    return !is_bail(*record) && !export.has_objects;
}

TURN(EMIT) {
    struct lane_operands operands = {.a = column(lanes, at->a)};
    lane_set sent = 0;

    for (size_t i = 0; active && i < MOST_PER_LANE; i++) {
        lane_set chosen = active & ~lanes->emitted[i];

        active &= ~chosen;
        operands.out = lanes->outputs[i];
        EACH_LANE (chosen ? lane_copy_shallow(&operands, chosen) : 0)
            if (!export_output(machine, operands.a[lane], &operands.out[lane]))
                chosen &= ~THIS_LANE;
        lanes->emitted[i] |= chosen;
        sent |= chosen;
    }
    send(lanes, sent, at->next);
}

#define CASE(opcode, expression)                                                                   \
    case OP_##opcode:                                                                              \
        turn_##opcode(lanes, machine, at, active);                                                 \
        break;

static void take_turn(struct lanes *lanes, const struct machine *machine, struct instruction *at,
                      lane_set active) {
    struct lane_operands operands = {column(lanes, at->a), column(lanes, at->b),
                                     column(lanes, at->out), is_constant(lanes, at->b),
                                     machine->arena};
    struct lane_outcome usual = lane_loop(at, &operands, active);

    send(lanes, active & ~usual.missed & ~usual.failed, at->next);
    send(lanes, usual.failed, at->other);
    active = usual.missed;
    if (!active)
        return;

    switch (at->opcode) {
        TESTS(CASE)
        COMPUTATIONS(CASE)
        PUTS(CASE)
        CASE(NEXT, )
        CASE(EMIT, )
    case OP_EMIT_ALL:
        turn_NEXT(lanes, machine, at, active);
        break;
    case OP_CALL:
        if (!binding_is_changed_by(at->primitive))
            turn_CALL(lanes, machine, at, active);
        break;
    case OP_LOOP:
        send(lanes, active, at->next);
        break;
    case OP_RAISE:
        EACH_LANE (active)
            lanes->failures[lane] = column(lanes, at->a)[lane];
        send(lanes, active, at->fail);
        break;
    case OP_RESUME:
        EACH_LANE (active)
            send(lanes, THIS_LANE, private_of(column(lanes, at->a)[lane]));
        break;
    case OP_CALL_OUT:
        EACH_LANE (active)
            if (is_caught(lanes->failures[lane], at->site))
                send(lanes, THIS_LANE, at->fail);
        break;
    default:
        break;
    }
}

/* The earliest instruction goes first, so lanes that a test has parted meet again. */
static void run_lanes(struct lanes *lanes, const struct machine *machine, size_t count) {
    const struct program *program = machine->program;

    copy(column(lanes, program->entry->out), machine->input.records + machine->taken,
         count * sizeof(struct value));
    memset(lanes->emitted, 0, sizeof lanes->emitted);
    lanes->finished = lanes->first = lanes->turn_count = 0;
    send(lanes, UINT64_MAX >> (LANES - count), program->entry->next);

    for (;;) {
        while (lanes->first && !lanes->waiting[lanes->first])
            lanes->first--;

        struct turn turn = {program->order.items[lanes->first], lanes->waiting[lanes->first]};
        if (!turn.active)
            return;
        lanes->waiting[lanes->first] = 0;
        if (lanes->turn_count < MOST_TURNS && machine->arena->size <= BATCH_MEMORY) {
            lanes->turns[lanes->turn_count++] = turn;
            take_turn(lanes, machine, turn.at, turn.active);
        }
    }
}

/* Runs the next record and no other. False if the lanes after it cannot be used. */
static bool run_alone(struct machine *machine, enum outcome *outcome) {
    const struct instruction *entry = machine->program->entry;
    size_t count = machine->input.count;
    bool exposed = binding_externals_are_exposed();

    machine->origin = batch_origin(&machine->input, machine->taken);
    *machine_register(machine->registers, entry->out) = machine->input.records[machine->taken];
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
        size_t count = LANES - (size_t)__builtin_clzll(set);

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
static void count_turns(struct lockstep *lockstep, lane_set used) {
    const struct lanes *lanes = lockstep->lanes;
    int64_t losses = lockstep->losses;

    for (const struct turn *turn = lanes->turns; turn < lanes->turns + lanes->turn_count; turn++) {
        int useful = __builtin_popcountll(turn->active & used);

        turn->at->runs += (uint64_t)useful;
        losses += 2 * TURN_COST + __builtin_popcountll(turn->active & ~used) - useful;
    }
    lockstep->losses = MAX(losses, -MOST_LOSSES);
}

/* Gives the records' outputs in their order. False if the machine must pause. */
static bool run_group(struct lockstep *lockstep, struct machine *machine, size_t count,
                      enum outcome *outcome) {
    struct lanes *lanes = lockstep->lanes;
    size_t start = machine->taken;
    lane_set used = 0;
    bool going = true;

    run_lanes(lanes, machine, count);

    lane_set dropped = (UINT64_MAX >> (LANES - count)) & ~lanes->finished;
    EACH_LANE (dropped) {
        take_outputs(lanes, machine, start, lanes->finished & (THIS_LANE - 1) & ~used);
        used = lanes->finished & (THIS_LANE - 1);
        machine->taken = start + lane;
        if (!(going = run_alone(machine, outcome)))
            break;
    }
    if (going) {
        take_outputs(lanes, machine, start, lanes->finished & ~used);
        used = lanes->finished;
        machine->taken = start + count;
    }
    count_turns(lockstep, used);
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
        return lockstep->losses < MOST_LOSSES && records >= FEWEST_LANES;
    return mode() == MODE_ALWAYS && records > 0;
}

static bool suits(const struct lockstep *lockstep, const struct machine *machine) {
    const struct program *program = machine->program;

    return program->order.count && program->registers.count <= MOST_LANE_REGISTERS &&
           machine->at == program->entry && machine->most_emitted == MOST_OUTPUTS &&
           !machine->keeps_identity && pays(lockstep, machine->input.count - machine->taken);
}

enum outcome lockstep_run(struct lockstep *lockstep, struct activation *activation) {
    struct machine *machine = &activation->machine;
    enum outcome outcome = OUTCOME_PAUSED;

    while (suits(lockstep, machine) && machine->emitted < BATCH_RECORDS &&
           machine->arena->size <= BATCH_MEMORY) {
        if (!lockstep->lanes)
            lockstep->lanes = lanes_new(activation);
        if (!run_group(lockstep, machine, MIN(machine->input.count - machine->taken, LANES),
                       &outcome))
            return outcome;
    }
    return machine_run(machine);
}
