#include "native/vm/activation.h"

#include "base/clock.h"
#include "native/vm/collector.h"

enum {
    FIRST_REVIEW = 256,
    ALWAYS_TIMED = 16, /* a function's first calls, and then one among so many */
    TIMED_AMONG = 61,
    SLUGGISH_CALL = 2000 /* nanoseconds */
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

        ASSERT(step->external_count == bindings[i]->externals.size);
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
    struct machine *machine = &activation->machine;
    const struct program *program = machine->program;
    double native_time = (double)MAX(activation->time - machine->python_time, 0), work = 1;

    for (size_t i = 0; i < program->steps.count; i++)
        work += (double)program_step_work(&program->steps.items[i]);
    activation->time = machine->python_time = 0;

    /* Steps that are fused share the time by their numbers of instructions. */
    for (size_t i = 0; i < program->steps.count; i++) {
        const struct program_step *step = &program->steps.items[i];
        struct binding_counts *counts = &machine->bindings[i]->counts;

        counts->native_time += (int64_t)(native_time * (double)program_step_work(step) / work);
        counts->records += step->counter->runs;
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

    ASSERT(to->size == 0);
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

enum outcome activation_call(struct kernel_caller *caller) {
    struct activation *activation = &caller->activation;
    bool is_early = ++caller->calls <= ALWAYS_TIMED;

    if (LIKELY(!is_early && caller->calls % TIMED_AMONG))
        return machine_run(&activation->machine);

    int64_t began = clock_now();
    enum outcome outcome = machine_run(&activation->machine);
    int64_t time = clock_now() - began;

    caller->is_sluggish = time > SLUGGISH_CALL;
    time *= is_early ? 1 : TIMED_AMONG;
    activation->time += time;
    caller->contest->time += time;
    return outcome;
}
