#include "native/vm/run.h"

#include "native/vm/collector.h"

/* What things cost, in instructions that CPython would have to do in place of the machine. */
enum {
    CALL_OUT_COST = 5,
    RECORD_COST = 4, /* of making a record an object, and its result a value */
    FIRST_REVIEW = 256
};

void run_init(struct run *run, const struct kernel *kernel, struct binding *const *bindings) {
    const struct program *program = &kernel->program;
    size_t count = program->registers.count;

    *run = (struct run){.initial = memory_new(2 * count, sizeof *run->initial),
                        .register_count = count,
                        .next_review = FIRST_REVIEW};
    memcpy(run->initial, program->registers.items, count * sizeof *run->initial);
    for (size_t i = 0; i < program->steps.count; i++) {
        const struct program_step *step = &program->steps.items[i];

        for (size_t link = 0; link < MIN(step->link_count, bindings[i]->links.size); link++)
            *machine_register(run->initial, step->links[link]) = bindings[i]->links.items[link];
    }
    run->machine = (struct machine){.at = program->entry,
                                    .registers = run->initial + count,
                                    .program = program,
                                    .bindings = bindings};
    run_clear_registers(run);
}

void run_count_records(struct run *run) {
    const struct program *program = run->machine.program;

    for (size_t i = 0; i < program->steps.count; i++) {
        const struct program_step *step = &program->steps.items[i];

        run->machine.bindings[i]->counts.records += step->counter->runs;
        step->counter->runs = 0;
        for (size_t place = 0; place < step->count; place++)
            step->code[place].runs = 0;
    }
}

void run_release(struct run *run) {
    run_count_records(run);
    free(run->initial);
}

void run_collect(struct run *run, struct arena *to, struct value *roots, size_t root_count) {
    struct machine *machine = &run->machine;
    struct collector collector = {.arena = to};

    for (size_t i = 0; i < run->register_count; i++)
        if (is_bail(run->initial[i]))
            collector_move(&collector, &machine->registers[i]);
    for (size_t i = 0; i < root_count; i++)
        collector_move(&collector, &roots[i]);
    collector_finish(&collector);
    machine->arena = to;
    machine->memory_limit = collector_limit(to);
}

void run_collect_in_place(struct run *run, struct value *roots, size_t root_count) {
    struct arena *arena = run->machine.arena;
    struct arena old = *arena;

    *arena = (struct arena){0};
    run_collect(run, arena, roots, root_count);
    arena_release(&old);
}

bool run_is_slow(struct run *run, size_t *first) {
    const struct machine *machine = &run->machine;
    const struct program *program = machine->program;
    uint64_t call_outs = 0;

    for (size_t i = program->steps.count; i--;) {
        call_outs += machine->bindings[i]->counts.call_outs;
        if (machine->bindings[i]->counts.call_outs)
            *first = i;
    }
    if (call_outs < run->next_review)
        return false;
    run->next_review = 2 * call_outs;

    uint64_t work = RECORD_COST * program->steps.items[*first].counter->runs;
    for (size_t i = *first; i < program->steps.count; i++)
        for (size_t place = 0; place < program->steps.items[i].count; place++)
            work += program->steps.items[i].code[place].runs;
    return CALL_OUT_COST * call_outs > work - call_outs;
}
