/*
 * The dispatch loop. Each opcode does its commonest case in line, in a small function above the
 * loop, and leaves the rest to the module that knows the operation.
 */
#include "native/machine.h"

#include <math.h>

#include "native/arithmetic.h"
#include "native/callout.h"
#include "native/collector.h"
#include "native/compare.h"
#include "native/cursor.h"
#include "native/instance.h"
#include "native/mapping.h"
#include "native/number.h"
#include "native/sequence.h"
#include "native/str_split.h"
#include "native/text.h"
#include "native/utf8.h"

HOT bool both(struct value a, struct value b, enum value_kind kind) {
    return a.kind == kind && b.kind == kind;
}

HOT enum answer truth(struct value a) {
    if (is_integer(a))
        return answer_of(a.integer);
    return a.kind == VALUE_STR ? answer_of(a.size) : compare_truth(a);
}

HOT enum answer equal(struct value a, struct value b) {
    if (both(a, b, VALUE_STR))
        return answer_of(utf8_equal(a, b));
    return both(a, b, VALUE_INT) ? answer_of(a.integer == b.integer) : compare_equal(a, b);
}

HOT enum answer less(struct value a, struct value b, bool or_equal) {
    if (both(a, b, VALUE_INT))
        return answer_of(or_equal ? a.integer <= b.integer : a.integer < b.integer);
    if (both(a, b, VALUE_FLOAT))
        return answer_of(or_equal ? a.real <= b.real : a.real < b.real);

    enum order order = compare_order(a, b);
    if (order == ORDER_BAIL)
        return ANSWER_BAIL;
    return answer_of(order == ORDER_LESS || (or_equal && order == ORDER_EQUAL));
}

HOT enum answer contains(struct value a, struct value b, struct arena *arena) {
    return both(a, b, VALUE_STR) ? answer_of(simd_text.find(a, b) >= 0)
                                 : sequence_contains(a, b, arena);
}

HOT enum answer starts_with(struct value a, struct value b) {
    if (both(a, b, VALUE_STR))
        return answer_of(b.size <= a.size && bytes_equal(a.text, b.text, b.size));
    return text_has_affix(a, b, SIDE_LEFT);
}

HOT struct value add(struct value a, struct value b, struct arena *arena) {
    int64_t sum;

    if (both(a, b, VALUE_INT) && !__builtin_add_overflow(a.integer, b.integer, &sum))
        return value_int(sum);
    return both(a, b, VALUE_FLOAT) ? value_float(a.real + b.real) : arithmetic_add(a, b, arena);
}

HOT struct value to_int(struct value a) {
    int64_t integer;

    if (a.kind == VALUE_STR && number_parse_short_int(value_slice(a), &integer))
        return value_int(integer);
    return arithmetic_int(a);
}

HOT struct value to_float(struct value a) {
    double real;

    if (a.kind == VALUE_STR && number_parse_short_float(value_slice(a), &real))
        return value_float(real);
    return arithmetic_float(a);
}

HOT struct value length(struct value a) {
    if (split_is_lazy(a))
        return value_int((int64_t)split_length(cell_of(a)));
    return a.kind == VALUE_STR ? value_int((int64_t)utf8_length(a)) : sequence_length(a);
}

/* Rows mostly have the same keys in the same order, so the place of the last one is tried first. */
HOT struct value get(struct value a, struct value key, struct value otherwise, uint32_t *place) {
    if (a.kind != VALUE_DICT || key.kind != VALUE_STR)
        return mapping_get(a, key, otherwise);

    const struct value *pair = *place < a.size ? &a.items[2 * (size_t)*place] : NULL;
    if (pair && pair->kind == VALUE_STR && utf8_equal(*pair, key))
        return value_load(pair + 1);

    int64_t found = mapping_find(a, key);
    if (found < 0)
        return found == MAPPING_ABSENT ? otherwise : BAIL;
    *place = (uint32_t)found;
    return a.items[2 * found + 1];
}

HOT struct value item_at(struct value a, uint64_t index) {
    if (a.kind == VALUE_CELL) {
        struct cell *cell = cell_of(a);

        if (split_is_lazy(a) && cell->peeks < SPLIT_MOST_PEEKS)
            return split_item(cell, (int64_t)index);
        if (cell->state == CELL_LIST && index < cell->content.size)
            return value_load(&cell->content.items[index]);
    } else if (is_sequence(a) && index < a.size) {
        return value_load(&a.items[index]);
    }
    return sequence_item(a, value_int((int64_t)index));
}

HOT struct value item(struct value a, struct value key, uint32_t *place) {
    if (key.kind == VALUE_INT)
        return item_at(a, (uint64_t)key.integer);
    return a.kind == VALUE_DICT ? get(a, key, RAISE(KEY_ERROR), place) : sequence_item(a, key);
}

HOT struct value pair(struct value a, struct value b, struct arena *arena) {
    struct value *items = items_new(2, arena);

    value_store(&items[0], a);
    value_store(&items[1], b);
    return value_items(VALUE_TUPLE, items, 2);
}

HOT struct value unpack(struct value a, struct value count, struct arena *arena) {
    struct value items = is_sequence(a) ? a : cursor_collect(a, arena);

    if (LIKELY(items.size == count.integer))
        return items;
    return is_bail(items) ? BAIL : RAISE(VALUE_ERROR);
}

HOT struct value split(struct value a, struct value separator, struct arena *arena) {
    if (both(a, separator, VALUE_STR) && separator.size == 1)
        return split_fields(a, *separator.text, arena);
    if (a.kind == VALUE_STR && (a.flags & VALUE_ASCII) && separator.kind == VALUE_NONE)
        return cell_new(CELL_WORDS, a, arena);
    if (a.kind != VALUE_STR || (separator.kind != VALUE_STR && separator.kind != VALUE_NONE))
        return BAIL;
    return split_text(a, separator, -1, arena);
}

HOT struct value append(struct value a, struct value b) {
    struct cell *list =
        a.kind == VALUE_CELL && cell_of(a)->state == CELL_LIST && !cell_of(a)->constant
            ? cell_of(a)
            : cell_to_change(a, CELL_LIST);

    return list && cell_append(list, b) ? NONE : BAIL;
}

HOT void emit(struct machine *machine, struct value record) {
    size_t place = machine->emitted++;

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

static bool export_and_emit(struct machine *machine, struct value record) {
    record = callout_export(machine, record);
    if (!is_bail(record))
        emit(machine, record);
    return !is_bail(record);
}

HOT struct value call(const struct instruction *at, struct value *registers, struct arena *arena,
                      struct value *arguments) {
    for (size_t i = 0; i < at->count; i++) {
        struct value argument = value_load(machine_register(registers, at->operands[i].offset));
        uint64_t kinds = at->operands[i].kinds;

        if (UNLIKELY(!(kinds >> argument.kind & 1))) {
            argument = cell_open(argument);
            if (!(kinds >> argument.kind & 1))
                return BAIL;
        }
        value_store(&arguments[i], argument);
    }
    return at->primitive->run(&(struct call){arguments, at->count, at->primitive->variant, arena});
}

/* A new NaN has an identity, which only an object can keep. */
HOT struct value unless_nan(const struct machine *machine, struct value result) {
    return UNLIKELY(result.kind == VALUE_FLOAT && isnan(result.real)) &&
                   (machine->program->flags & FORM_IDENTIFIES)
               ? BAIL
               : result;
}

/* Whether a failure is an exception that is about to be caught, and not looked at. */
HOT bool is_caught(const struct machine *machine, const struct site *site) {
    return site->caught && site->caught >> machine->failure.flags & 1;
}

static struct value read_record(struct machine *machine) {
    struct value record = collector_keep(machine->input.records[machine->taken], machine->arena);

    machine->program->steps.items[0].counter->runs++;
    machine->origin = batch_origin(&machine->input, machine->taken++);
    return machine_admit(machine->program->flags, &record, machine->arena);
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

/* NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size): a table */
enum outcome machine_run(struct machine *machine) {
    static const void *const LABELS[] = {OPCODES(OPCODE_LABEL)};
    struct value *registers = machine->registers;
    struct arena *arena = machine->arena;
    struct value arguments[MOST_OPERANDS];
    struct instruction *at;
    struct value value;
    enum answer answer;

    GO(machine->at);

op_RECORD:
    if (UNLIKELY(machine->taken == machine->input.count || machine->emitted >= BATCH_RECORDS ||
                 arena->size > BATCH_MEMORY)) {
        STOP(OUTCOME_PAUSED);
    }
    machine->origin = batch_origin(&machine->input, machine->taken);
    PUT(value_load(&machine->input.records[machine->taken++]));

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
    if (is_caught(machine, at->site)) {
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
op_BOUND:
    TEST(answer_of(A.kind != VALUE_BAIL));
op_ADOPT:
    PUT(machine_admit(machine->program->flags, machine_register(registers, at->a), arena));
op_SUSPEND:
    PUT(value_private(VALUE_RESUME, at->other));
op_RESUME:
    GO(private_of(A));
op_MOVE:
    PUT(A);
op_CALL:
    GIVE(unless_nan(machine, call(at, registers, arena, arguments)));
op_TRUE:
    TEST(truth(A));
op_IS_NONE:
    TEST(answer_of(A.kind == VALUE_NONE));
op_EQUAL:
    TEST(equal(A, B));
op_LESS:
    TEST(less(A, B, false));
op_AT_MOST:
    TEST(less(A, B, true));
op_CONTAINS:
    TEST(contains(A, B, arena));
op_STARTS:
    TEST(starts_with(A, B));
op_IS_CLASS:
    TEST(answer_of(instance_is_class(A, B.integer, C, &at->count)));
op_ADD:
    GIVE(unless_nan(machine, add(A, B, arena)));
op_SUBTRACT:
    GIVE(unless_nan(machine, arithmetic_subtract(A, B, arena)));
op_MULTIPLY:
    GIVE(unless_nan(machine, arithmetic_multiply(A, B, arena)));
op_INT:
    GIVE(to_int(A));
op_FLOAT:
    GIVE(to_float(A));
op_LENGTH:
    GIVE(length(A));
op_ITEM:
    GIVE(item(A, B, &at->count));
op_INDEX:
    GIVE(item_at(A, at->count));
op_GET:
    GIVE(get(A, B, C, &at->count));
op_FIELD:
    GIVE(instance_field(A, B, &at->count));
op_PUT_FIELD:
    GIVE(instance_put_field(A, B, C, &at->count));
op_PAIR:
    PUT(pair(A, B, arena));
op_UNPACK:
    GIVE(unpack(A, B, arena));
op_SPLIT:
    GIVE(split(A, B, arena));
op_APPEND:
    GIVE(append(A, B));
op_ITERATE:
    GIVE(cursor_new(A, arena));

op_END:
    return OUTCOME_RETURNED;
op_JUMP:
op_YIELD:
op_FINISH:
op_UNCAUGHT:
    return OUTCOME_FAILED;
}
