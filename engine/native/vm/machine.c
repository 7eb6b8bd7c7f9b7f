/* The dispatch loop, which runs a program on one record at a time. */
#include "native/vm/machine.h"

#include "native/vm/callout.h"
#include "native/vm/collector.h"
#include "native/vm/memo.h"
#include "native/vm/opcodes.h"
#include "record/aliases.h"

bool machine_must_adopt(unsigned flags, struct value value) {
    return (flags & FORM_REPEATS_WHOLE && aliases_may_be_in(value)) ||
           (flags & FORM_REPEATS_PARTS && aliases_may_be_among(value)) ||
           (flags & FORM_IDENTIFIES && cell_needs_identity(value));
}

HOT void emit(struct machine *machine, struct value record) {
    size_t place = machine->emitted++;

    ASSERT(place < machine->most_emitted && machine->most_emitted <= MOST_OUTPUTS);
    ASSERT(record.kind < VALUE_PRIVATE);
    machine->origins[place] = machine->origin;
    value_store(&machine->outputs[place], record);
}

/* False leaves the pair for an EMIT to look at more closely. */
HOT bool emit_pair(struct machine *machine, struct value a, struct value b, struct value *out) {
    struct value record = pair(a, b, machine->arena);

    value_store(out, record);
    if (!is_plain(a) || !is_plain(b))
        return false;
    emit(machine, record);
    return true;
}

/* Emits a list's items as far as they are scalars, and leaves room for one more. */
HOT void emit_scalars(struct machine *machine, struct value *cursor, struct value *item) {
    if (cursor->kind != VALUE_CELL_CURSOR || cell_of(*cursor)->content.kind != VALUE_LIST)
        return;

    struct value list = value_load(&cell_of(*cursor)->content), *outputs = machine->outputs;
    size_t place = machine->emitted, index = cursor->size;
    size_t end = MIN(list.size, index + machine->most_emitted - 1 - place);
    uint64_t origin = machine->origin, *origins = machine->origins;

    for (; index < end && is_scalar(list.items[index]); index++, place++) {
        origins[place] = origin;
        value_store(&outputs[place], value_load(&list.items[index]));
    }
    if (index > cursor->size) /* a loop's variable outlives it */
        value_store(item, value_load(&list.items[index - 1]));
    cursor->size = (uint32_t)index;
    machine->emitted = place;
}

static bool export_and_emit(struct machine *machine, struct value record) {
    record = callout_export(machine, record);
    if (!is_bail(record))
        emit(machine, record);
    return !is_bail(record);
}

HOT struct value call(const struct instruction *at, struct value *registers, struct arena *arena,
                      struct value *arguments) {
    for (size_t i = 0; i < at->count; i++)
        if (!pass_argument(machine_register(registers, at->operands[i].offset),
                           at->operands[i].kinds, &arguments[i]))
            return BAIL;
    return at->primitive->run(&(struct call){arguments, at->count, at->primitive->variant, arena});
}

static struct value read_record(struct machine *machine) {
    struct value record = collector_keep(machine->input.records[machine->taken], machine->arena);

    machine->program->steps.items[0].counter->runs++;
    machine->origin = batch_origin(&machine->input, machine->taken++);
    return machine_shield(machine_admit(machine->program->flags, &record, machine->arena),
                          machine->arena);
}

#define OPCODE_LABEL(opcode, name, operands) &&op_##opcode,
#define A value_load(machine_register(registers, at->a))
#define B value_load(machine_register(registers, at->b))
#define C value_load(machine_register(registers, at->c))
#define OUT machine_register(registers, at->out)

#define GO(target)                                                                                 \
    at = (target);                                                                                 \
    at->runs++;                                                                                    \
    goto *LABELS[at->opcode]

/* It goes on later with the same instruction. */
#define STOP(outcome)                                                                              \
    at->runs--;                                                                                    \
    machine->at = at;                                                                              \
    return (outcome)

#define PUT(expression)                                                                            \
    value_store(OUT, (expression));                                                                \
    GO(at->next)

/* The result is a variable of its own, which the compiler then keeps whole in two registers. */
#define GIVE(expression)                                                                           \
    {                                                                                              \
        struct value given = (expression);                                                         \
        if (is_bail(given)) {                                                                      \
            value_store(&machine->failure, given);                                                 \
            goto raised;                                                                           \
        }                                                                                          \
        PUT(given);                                                                                \
    }

#define TEST(expression)                                                                           \
    answer = (expression);                                                                         \
    if (answer == ANSWER_YES) {                                                                    \
        GO(at->next);                                                                              \
    }                                                                                              \
    if (UNLIKELY(answer == ANSWER_BAIL))                                                           \
        goto undecided;                                                                            \
    GO(at->other)

#define TEST_CASE(opcode, expression) op_##opcode : TEST(expression);
#define COMPUTATION_CASE(opcode, expression) op_##opcode : GIVE(expression);

/* NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size): a table */
enum outcome machine_run(struct machine *machine) {
    static const void *const LABELS[] = {OPCODES(OPCODE_LABEL)};
    struct value *registers = machine->registers;
    struct arena *arena = machine->arena;
    struct value arguments[MOST_OPERANDS];
    struct instruction *at;
    struct value value;
    enum answer answer;
    MEMO_SCOPE(arena, machine->outputs != NULL);

    ASSERT(!machine->broken && is_bail(registers[0]));
    GO(machine->at);

op_RECORD:
    if (UNLIKELY(machine->taken == machine->input.count || machine->emitted >= BATCH_RECORDS ||
                 arena->size > BATCH_MEMORY)) {
        STOP(OUTCOME_PAUSED);
    }
    machine->origin = batch_origin(&machine->input, machine->taken);
    PUT(machine_shield(value_load(&machine->input.records[machine->taken++]), arena));

op_READ:
    if (UNLIKELY(machine->input_ended)) {
        machine->origin = 0;
        GO(at->other);
    }
    if (UNLIKELY(machine->taken == machine->input.count || arena->size > machine->memory_limit)) {
        STOP(arena->size > machine->memory_limit ? OUTCOME_FULL : OUTCOME_PAUSED);
    }
    PUT(read_record(machine));

op_EMIT_PAIR:
    if (LIKELY(emit_pair(machine, A, B, OUT))) {
        at = at->next;
        goto emitted;
    }
    GO(at->next);
op_EMIT:
    if (LIKELY(is_plain(A)))
        emit(machine, A);
    else if (!export_and_emit(machine, A))
        return OUTCOME_FAILED;
emitted:
    if (UNLIKELY(machine->emitted == machine->most_emitted)) {
        machine->at = at->next;
        return OUTCOME_PAUSED;
    }
    GO(at->next);

op_RETURN:
    value = A;
    value = is_plain(value) || machine->keeps_result ? value : callout_export(machine, value);
    value_store(&machine->result, value);
    return is_bail(value) ? OUTCOME_FAILED : OUTCOME_RETURNED;

op_EMIT_ALL:
    emit_scalars(machine, machine_register(registers, at->a), OUT);
op_NEXT:
    if (UNLIKELY(arena->size > machine->memory_limit)) {
        STOP(OUTCOME_FULL);
    }
    if (LIKELY(cursor_take(machine_register(registers, at->a), OUT))) {
        GO(at->next);
    }
    value = cursor_next(machine_register(registers, at->a));
    if (is_bail(value)) {
        if (callout_must_wait(machine)) {
            STOP(OUTCOME_PAUSED);
        }
        value = callout_next(machine, at);
        if (is_bail(value))
            goto raised;
    }
    if (value.kind == VALUE_END) {
        GO(at->other);
    }
    PUT(value);

op_CALL_OUT:
    if (is_caught(machine->failure, at->site)) {
        GO(at->fail);
    }
    if (callout_must_wait(machine)) {
        STOP(OUTCOME_PAUSED);
    }
    value = callout_run(machine, at);
    if (is_bail(value))
        goto raised;
    PUT(value);

undecided:
    machine->failure = BAIL;
raised:
    if (machine->broken)
        return OUTCOME_FAILED;
    GO(at->fail);

op_LOOP:
    if (UNLIKELY(arena->size > machine->memory_limit)) {
        STOP(OUTCOME_FULL);
    }
    GO(at->next);

op_RAISE:
    machine->failure = A;
    goto raised;
op_CATCH:
    PUT(machine->failure);
op_ADOPT:
    PUT(machine_admit(machine->program->flags, machine_register(registers, at->a), arena));
op_SUSPEND:
    PUT(value_private(VALUE_RESUME, at->other));
op_RESUME:
    ASSERT(A.kind == VALUE_RESUME);
    GO(private_of(A));
op_MOVE:
    PUT(A);
op_CALL:
    GIVE(unless_nan(machine, call(at, registers, arena, arguments)));
op_PAIR:
    PUT(pair(A, B, arena));

    TESTS(TEST_CASE)
    COMPUTATIONS(COMPUTATION_CASE)

op_END:
    return OUTCOME_RETURNED;
op_JUMP:
op_YIELD:
op_FINISH:
op_UNCAUGHT:
    return OUTCOME_FAILED;
}
