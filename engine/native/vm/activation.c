#include "native/vm/activation.h"

#include "native/vm/collector.h"

/* What things cost, in instructions that CPython would have to do in place of the machine. */
enum {
    CALL_OUT_COST = 5,
    RECORD_COST = 4, /* of making a record an object, and its result a value */
    FIRST_REVIEW = 256
};

void activation_init(struct activation *activation, const struct kernel *kernel,
                     struct binding *const *bindings) {
    const struct program *program = &kernel->program;
    size_t count = program->registers.count;

    *activation = (struct activation){.initial = memory_new(2 * count, sizeof *activation->initial),
                                      .register_count = count,
                                      .next_review = FIRST_REVIEW};
    memcpy(activation->initial, program->registers.items, count * sizeof *activation->initial);
    for (size_t i = 0; i < program->steps.count; i++) {
        const struct program_step *step = &program->steps.items[i];

        for (size_t external = 0; external < MIN(step->external_count, bindings[i]->externals.size);
             external++)
            *machine_register(activation->initial, step->externals[external]) =
                bindings[i]->externals.items[external];
    }
    activation->machine = (struct machine){.at = program->entry,
                                           .registers = activation->initial + count,
                                           .program = program,
                                           .bindings = bindings};
    activation_clear_registers(activation);
}

void activation_count_records(struct activation *activation) {
    const struct program *program = activation->machine.program;

    for (size_t i = 0; i < program->steps.count; i++) {
        const struct program_step *step = &program->steps.items[i];

        activation->machine.bindings[i]->counts.records += step->counter->runs;
        step->counter->runs = 0;
        for (size_t place = 0; place < step->count; place++)
            step->code[place].runs = 0;
    }
}

void activation_release(struct activation *activation) {
    activation_count_records(activation);
    free(activation->initial);
}

void activation_collect(struct activation *activation, struct arena *to, struct value *roots,
                        size_t root_count) {
    struct machine *machine = &activation->machine;
    struct collector collector = {.arena = to};

    for (size_t i = 0; i < activation->register_count; i++)
        if (is_bail(activation->initial[i]))
            collector_move(&collector, &machine->registers[i]);
    for (size_t i = 0; i < root_count; i++)
        collector_move(&collector, &roots[i]);
    collector_finish(&collector);
    machine->arena = to;
    machine->memory_limit = collector_limit(to);
}

void activation_collect_in_place(struct activation *activation, struct value *roots,
                                 size_t root_count) {
    struct arena *arena = activation->machine.arena;
    struct arena old = *arena;

    *arena = (struct arena){0};
    activation_collect(activation, arena, roots, root_count);
    arena_release(&old);
}

bool activation_is_slow(struct activation *activation, size_t *first) {
    const struct machine *machine = &activation->machine;
    const struct program *program = machine->program;
    uint64_t call_outs = 0;

    for (size_t i = program->steps.count; i--;) {
        call_outs += machine->bindings[i]->counts.call_outs;
        if (machine->bindings[i]->counts.call_outs)
            *first = i;
    }
    if (call_outs < activation->next_review)
        return false;
    activation->next_review = 2 * call_outs;

    uint64_t work = RECORD_COST * program->steps.items[*first].counter->runs;
    for (size_t i = *first; i < program->steps.count; i++)
        for (size_t place = 0; place < program->steps.items[i].count; place++)
            work += program->steps.items[i].code[place].runs;
    return CALL_OUT_COST * call_outs > work - call_outs;
}
