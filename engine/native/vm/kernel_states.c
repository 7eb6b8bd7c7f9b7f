#include "native/vm/kernel_states.h"

#include "native/vm/activation.h"
#include "native/vm/box.h"
#include "native/vm/callout.h"
#include "native/vm/collector.h"

bool kernel_changes_arguments(const struct kernel *kernel) {
    return kernel->program.flags & FORM_CHANGES;
}

static struct value take_in(struct kernel_states *states, struct value value) {
    if (value.kind == VALUE_INT)
        return value;
    return cell_adopt(collector_keep(value, &states->arena), &states->arena);
}

size_t kernel_states_add(struct kernel_states *states, struct value value) {
    value = take_in(states, value);
    vector_push(&states->values, value);
    return states->values.count - 1;
}

void kernel_states_expect(const struct kernel_states *states, const size_t *numbers, size_t count) {
    const struct value *values = states->values.items;

    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&values[numbers[i]]);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(values[numbers[i]].items);
    for (size_t i = 0; i < count; i++)
        if (values[numbers[i]].kind == VALUE_CELL)
            __builtin_prefetch(cell_of(values[numbers[i]])->content.items);
}

static void collect(struct kernel_states *states, struct activation *activation) {
    activation_collect_in_place(activation, states->values.items, states->values.count);
    states->limit = activation->machine.memory_limit;
}

bool kernel_states_call(struct kernel_states *states, size_t number, bool with_state,
                        struct kernel_caller *caller, const struct value *arguments, size_t count,
                        struct error *error) {
    struct activation *activation = &caller->activation;
    struct machine *machine = &activation->machine;
    bool is_full = states->arena.size > states->limit;
    enum outcome outcome;

    ASSERT(number < states->values.count && with_state + count <= MOST_ARITY);
    machine->arena = &states->arena;
    machine->error = error;
    if (is_full || (machine->program->flags & FORM_LOOPS))
        activation_clear_registers(activation);
    if (is_full)
        collect(states, activation);

    struct value *argument = &machine->registers[1];
    if (with_state)
        *argument++ = states->values.items[number];
    for (size_t i = 0; i < count; i++)
        value_store(argument++, take_in(states, value_load(&arguments[i])));
    machine->at = machine->program->entry;
    machine->memory_limit = states->limit;
    machine->keeps_result = true;
    for (outcome = activation_call(caller); outcome == OUTCOME_FULL; outcome = machine_run(machine))
        collect(states, activation);
    machine->keeps_result = false;
    if (outcome != OUTCOME_RETURNED)
        return callout_blame(machine);
    value_store(&states->values.items[number], value_load(&machine->result));
    return true;
}

bool kernel_states_get(struct kernel_states *states, size_t number, struct arena *arena,
                       struct value *value, struct error *error) {
    struct value state = states->values.items[number];

    *value = cell_export(&(struct export){.arena = arena, .keeps_externals = true}, state);
    if (!is_bail(*value))
        return true;
    *value = state;
    return box_value(&(struct boxing){.arena = arena, .error = error}, value);
}

void kernel_states_release(struct kernel_states *states) {
    arena_release(&states->arena);
    vector_release(&states->values);
    states->limit = 0;
}
