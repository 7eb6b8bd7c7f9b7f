/* Makes kernels, and calls those that are functions. */
#include "native/vm/kernel.h"

#include "base/wire.h"
#include "native/vm/activation.h"
#include "native/vm/callout.h"

static struct kernel *unless_failed(struct kernel *kernel, bool assembled) {
    if (assembled)
        return kernel;
    kernel_free(kernel);
    return NULL;
}

struct kernel *kernel_new_function(struct slice form, struct error *error) {
    struct kernel *kernel = NEW(struct kernel);

    return unless_failed(kernel, program_assemble_function(&kernel->program, form, error));
}

struct kernel *kernel_new_pipeline(const struct slice *forms, size_t count, bool adopts,
                                   struct error *error) {
    struct kernel *kernel = NEW(struct kernel);

    kernel->program.flags = adopts ? FORM_CHANGES : 0;
    return unless_failed(kernel, program_assemble_pipeline(&kernel->program, forms, count, error));
}

void kernel_free(struct kernel *kernel) {
    if (!kernel)
        return;
    program_release(&kernel->program);
    free(kernel);
}

bool kernel_form_reuses(struct slice form) {
    struct wire in = wire_over(form);

    return wire_number(&in) & FORM_REUSES;
}

bool kernel_reducer_shape(const struct kernel *kernel, struct reducer_shape *shape) {
    *shape = kernel->program.shape;
    return kernel->program.has_shape;
}

struct kernel_caller *kernel_caller_new(struct kernel *kernel, struct binding *binding) {
    struct kernel_caller *caller = NEW(struct kernel_caller);

    caller->binding = binding;
    caller->contest = &kernel->contest;
    activation_init(&caller->activation, kernel, &caller->binding);
    caller->activation.machine.keeps_externals = true; /* the next call may change its result */
    return caller;
}

void kernel_caller_free(struct kernel_caller *caller) {
    if (!caller)
        return;
    activation_release(&caller->activation);
    free(caller);
}

bool kernel_caller_is_slow(struct kernel_caller *caller) {
    size_t first;

    return caller->binding->counts.call_outs && activation_is_slow(&caller->activation, &first);
}

static void free_arena(void *arena) {
    arena_release(arena);
    free(arena);
}

/* The caller's arena holds more than the call's values, so the call moves to one of its own. */
static enum outcome run_collecting(struct activation *activation) {
    struct arena *own = NEW(struct arena);
    enum outcome outcome;

    arena_defer(activation->machine.arena, free_arena, own);
    activation_collect(activation, own, NULL, 0);
    while ((outcome = machine_run(&activation->machine)) == OUTCOME_FULL)
        activation_collect_in_place(activation, NULL, 0);
    return outcome;
}

bool kernel_call(struct kernel_caller *caller, const struct value *arguments, size_t count,
                 struct arena *arena, struct value *result, struct error *error) {
    struct machine *machine = &caller->activation.machine;
    unsigned flags = machine->program->flags;

    ASSERT(count <= MOST_ARITY && !machine->keeps_result);
    if (flags & FORM_LOOPS)
        activation_clear_registers(&caller->activation);
    for (size_t i = 0; i < count; i++)
        value_store(&machine->registers[1 + i],
                    machine_shield(machine_admit(flags, arguments + i, arena), arena));
    machine->at = machine->program->entry;
    machine->arena = arena;
    machine->memory_limit = arena->size + RECORD_MEMORY;
    machine->error = error;

    enum outcome outcome = activation_call(caller);
    if (UNLIKELY(outcome == OUTCOME_FULL))
        outcome = run_collecting(&caller->activation);
    value_store(result, value_load(&machine->result));
    return outcome == OUTCOME_RETURNED || callout_blame(machine);
}
