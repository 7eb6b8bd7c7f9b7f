#include "native/vm/lanes.h"

#include "native/vm/lane_loops.h"
#include "native/vm/memo.h"
#include "native/vm/opcodes.h"

struct lanes *lanes_new(const struct activation *activation) {
    const struct program *program = activation->machine.program;
    struct lanes *lanes = memory_resize(NULL, 1, sizeof *lanes);

    lanes->registers = memory_resize(NULL, program->registers.count * LANES, sizeof(struct value));
    lanes->waiting = memory_new(program->order.count, sizeof *lanes->waiting);
    for (size_t i = 0; i < program->registers.count * LANES; i++)
        lanes->registers[i] = activation->initial[i / LANES];
    lanes->initial = activation->initial;
    lanes->intercept = NULL;
    return lanes;
}

void lanes_free(struct lanes *lanes) {
    if (!lanes)
        return;
    free(lanes->registers);
    free(lanes->waiting);
    free(lanes);
}

static bool is_constant(const struct lanes *lanes, uint32_t offset) {
    return !is_bail(*machine_register(lanes->initial, offset));
}

/* One lane may take much, say to copy a large constant, so each that can allocate asks this. */
HOT bool is_full(const struct arena *arena) {
    return UNLIKELY(arena->size > BATCH_MEMORY);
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
    __attribute__((unused)) struct value *a = lanes_register(lanes, at->a),                        \
                                         *b = lanes_register(lanes, at->b),                        \
                                         *c = lanes_register(lanes, at->c),                        \
                                         *out = lanes_register(lanes, at->out);                    \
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
        lanes_send(lanes, held, at->next);                                                         \
        lanes_send(lanes, active & ~held & ~failed, at->other);                                    \
        lanes_send(lanes, failed, at->fail);                                                       \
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
        lanes_send(lanes, active & ~failed, at->next);                                             \
        lanes_send(lanes, failed, at->fail);                                                       \
    }

#define PUT(opcode, expression)                                                                    \
    TURN(opcode) {                                                                                 \
        OPERANDS;                                                                                  \
                                                                                                   \
        EACH_LANE (active)                                                                         \
            value_store(&out[lane], (expression));                                                 \
        lanes_send(lanes, active, at->next);                                                       \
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
    struct value arguments[MOST_OPERANDS], *out = lanes_register(lanes, at->out);
    struct call call = {arguments, at->count, at->primitive->variant, machine->arena};
    struct varying {
        const struct value *from;
        struct value *to;
        uint64_t kinds;
    } varying[MOST_OPERANDS], *end = varying;
    lane_set failed = 0;

    for (size_t i = 0; i < at->count; i++) {
        struct operand operand = at->operands[i];

        arguments[i] = *lanes_register(lanes, operand.offset);
        if (!is_constant(lanes, operand.offset) || !(operand.kinds >> arguments[i].kind & 1))
            *end++ = (struct varying){lanes_register(lanes, operand.offset), &arguments[i],
                                      operand.kinds};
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
    lanes_send(lanes, active & ~failed, at->next);
    lanes_send(lanes, failed, at->fail);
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
    lanes_send(lanes, active & ~ended & ~failed, at->next);
    lanes_send(lanes, ended, at->other);
}

static bool export_output(const struct machine *machine, struct value value, struct value *record) {
    struct export export = machine_export(machine);

    if (is_full(machine->arena))
        return false;
    *record = cell_export(&export, value);
    return !is_bail(*record) && !export.has_objects;
}

static void emit(struct lanes *lanes, const struct machine *machine, const struct instruction *at,
                 const struct value *values, lane_set active) {
    struct lane_operands operands = {.a = values};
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
    lanes_send(lanes, sent, at->next);
}

TURN(EMIT) {
    emit(lanes, machine, at, lanes_register(lanes, at->a), active);
}

void lanes_emit_none(struct lanes *lanes, const struct machine *machine,
                     const struct instruction *at, lane_set active) {
    static const struct value nones[LANES];

    emit(lanes, machine, at, nones, active);
}

#define CASE(opcode, expression)                                                                   \
    case OP_##opcode:                                                                              \
        turn_##opcode(lanes, machine, at, active);                                                 \
        break;

static void take_turn(struct lanes *lanes, const struct machine *machine, struct instruction *at,
                      lane_set active) {
    struct lane_operands operands = {lanes_register(lanes, at->a), lanes_register(lanes, at->b),
                                     lanes_register(lanes, at->out), is_constant(lanes, at->b),
                                     machine->arena};
    struct lane_outcome usual = lane_loop(at, &operands, active);

    lanes_send(lanes, active & ~usual.missed & ~usual.failed, at->next);
    lanes_send(lanes, usual.failed, at->other);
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
        if (!primitive_has_effects(at->primitive))
            turn_CALL(lanes, machine, at, active);
        break;
    case OP_LOOP:
        lanes_send(lanes, active, at->next);
        break;
    case OP_RAISE:
        EACH_LANE (active)
            lanes->failures[lane] = lanes_register(lanes, at->a)[lane];
        lanes_send(lanes, active, at->fail);
        break;
    case OP_RESUME:
        EACH_LANE (active)
            lanes_send(lanes, THIS_LANE, private_of(lanes_register(lanes, at->a)[lane]));
        break;
    case OP_CALL_OUT:
        EACH_LANE (active)
            if (is_caught(lanes->failures[lane], at->site))
                lanes_send(lanes, THIS_LANE, at->fail);
        break;
    default:
        break;
    }
}

/* The earliest instruction goes first, so lanes that a test has parted meet again. */
void lanes_run(struct lanes *lanes, const struct machine *machine, const struct instruction *start,
               lane_set set) {
    const struct program *program = machine->program;
    MEMO_SCOPE(machine->arena, false);

    memset(lanes->emitted, 0, sizeof lanes->emitted);
    lanes->finished = lanes->first = lanes->turn_count = 0;
    lanes_send(lanes, set, start);

    for (;;) {
        while (lanes->first && !lanes->waiting[lanes->first])
            lanes->first--;

        struct instruction *at = program->order.items[lanes->first];
        lane_set active = lanes->waiting[lanes->first];
        if (!active)
            return;
        lanes->waiting[lanes->first] = 0;
        if (lanes->turn_count == MOST_TURNS || is_full(machine->arena))
            continue;

        lanes_log_turn(lanes, at, active);
        if (lanes->intercept)
            active = lanes->intercept(lanes, at, active);
        if (active)
            take_turn(lanes, machine, at, active);
    }
}
