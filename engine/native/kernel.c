/* Kernels: calls of functions, and streams that hand records to Python when the machine bails. */
#include "native/kernel.h"

#include "native/machine.h"

enum {
    PATIENCE = 64, /* bail-outs in a row, after which the machine rests */
    REST = 1024    /* records that then go straight to Python */
};

struct kernel {
    struct program program;
    struct machine machine; /* for calls, which never nest and so share the program's registers */
};

struct kernel_stream {
    struct stream stream;
    struct stream *input;
    struct kernel_fallback fallback;
    struct instruction *entry;
    struct machine machine;
    struct arena arena;
    bool suspended;

    /*
     * A record's outputs may be handed on before it bails out. Lowered functions are pure, so
     * Python gives the same ones first, and they are skipped.
     */
    size_t delivered;
    bool bailed;           /* the current record is Python's */
    struct stream *python; /* what Python makes of it */
    size_t streak, resting;
    bool ended;

    struct value outputs[MOST_OUTPUTS];
    uint64_t origins[MOST_OUTPUTS];
    struct batch pending; /* from Python, not yet handed on */
};

static struct kernel *unless_failed(struct kernel *kernel, bool linked) {
    if (linked)
        return kernel;
    kernel_free(kernel);
    return NULL;
}

struct kernel *kernel_new_function(struct slice form, struct error *error) {
    struct kernel *kernel = NEW(struct kernel);
    bool linked = program_link_function(&kernel->program, form, error);

    kernel->machine.at = kernel->program.entry;
    kernel->machine.registers = kernel->program.registers.items;
    return unless_failed(kernel, linked);
}

struct kernel *kernel_new_pipeline(const struct kernel_step *steps, size_t count,
                                   struct error *error) {
    struct kernel *kernel = NEW(struct kernel);

    return unless_failed(kernel, program_link_pipeline(&kernel->program, steps, count, error));
}

void kernel_free(struct kernel *kernel) {
    if (!kernel)
        return;
    program_release(&kernel->program);
    free(kernel);
}

bool kernel_call(struct kernel *kernel, const struct value *arguments, struct arena *arena,
                 struct value *result) {
    struct machine *machine = &kernel->machine;

    for (size_t i = 0; i < kernel->program.arity; i++)
        value_store(&machine->registers[1 + i], value_load(&arguments[i]));
    machine->arena = arena;
    machine->memory_limit = arena->size + RECORD_MEMORY;
    if (machine_run(machine) != OUTCOME_RETURNED)
        return false;
    value_store(result, value_load(&machine->result));
    return true;
}

bool kernel_reducer_shape(const struct kernel *kernel, struct reducer_shape *shape) {
    *shape = kernel->program.shape;
    return kernel->program.has_shape;
}

static uint64_t current_origin(const struct kernel_stream *self) {
    return batch_origin(&self->machine.input, self->machine.taken - 1);
}

static bool pull_python(struct kernel_stream *self, struct error *error) {
    if (!self->python) {
        struct value record = self->machine.input.records[self->machine.taken - 1];

        self->python = self->fallback.open(self->fallback.context, record, error);
    }
    if (!self->python || !stream_next(self->python, &self->pending, error)) {
        error->origin = current_origin(self);
        return false;
    }
    if (self->pending.count == 0) {
        stream_free(self->python);
        self->python = NULL;
        self->bailed = false;
        self->delivered = 0;
    }
    return true;
}

static bool run_python(struct kernel_stream *self, struct batch *batch, struct error *error) {
    if (self->pending.count == 0 && !pull_python(self, error))
        return false;
    if (self->pending.count == 0)
        return true;

    size_t skipped = MIN(self->delivered, self->pending.count);
    size_t count = MIN(self->pending.count - skipped, MOST_OUTPUTS);

    for (size_t i = 0; i < count; i++)
        self->origins[i] = current_origin(self);
    *batch = (struct batch){self->pending.records + skipped, count, self->origins};
    self->delivered -= skipped;
    self->pending.records += skipped + count;
    self->pending.count -= skipped + count;
    return true;
}

/* `alone` says that no other record got through since the last bail-out. */
static void note_bail_out(struct kernel_stream *self, bool alone) {
    self->machine.emitted = self->machine.earlier;
    self->machine.at = self->entry;
    self->bailed = true;
    self->streak = alone ? self->streak + 1 : 1;
    if (self->streak >= PATIENCE)
        self->resting = REST;
}

static void run_natively(struct kernel_stream *self, struct batch *batch) {
    struct machine *machine = &self->machine;
    size_t first = machine->taken;

    if (!self->suspended)
        (self->arena.size > BATCH_MEMORY ? arena_release : arena_reset)(&self->arena);
    machine->emitted = 0;
    machine->earlier = 0;

    enum outcome outcome = machine_run(machine);
    if (machine->taken != first || outcome == OUTCOME_BETWEEN)
        self->delivered = 0;
    self->suspended = outcome == OUTCOME_SUSPENDED;
    if (self->suspended)
        self->delivered += machine->emitted - machine->earlier;
    if (outcome == OUTCOME_BAILED)
        note_bail_out(self, machine->taken <= first + 1);
    else
        self->streak = 0;
    *batch = (struct batch){self->outputs, machine->emitted, self->origins};
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct kernel_stream *self = CONTAINER_OF(stream, struct kernel_stream, stream);
    struct machine *machine = &self->machine;

    *batch = (struct batch){0};
    while (batch->count == 0 && !self->ended) {
        if (self->bailed) {
            if (!run_python(self, batch, error))
                return false;
        } else if (!self->suspended && machine->taken == machine->input.count) {
            /* The arena may hold streams over the old batch's groups. */
            arena_reset(&self->arena);
            if (!stream_next(self->input, &machine->input, error))
                return false;
            machine->taken = 0;
            self->ended = machine->input.count == 0;
        } else if (self->resting) {
            self->resting--;
            machine->taken++;
            self->bailed = true;
        } else {
            run_natively(self, batch);
        }
    }
    return true;
}

static void release(struct stream *stream) {
    struct kernel_stream *self = CONTAINER_OF(stream, struct kernel_stream, stream);

    stream_free(self->python);
    arena_release(&self->arena);
    stream_free(self->input);
    free(self->machine.registers);
    free(self);
}

struct stream *kernel_stream(struct kernel *kernel, struct stream *input,
                             struct kernel_fallback fallback) {
    const struct program *program = &kernel->program;
    struct kernel_stream *self = NEW(struct kernel_stream);
    struct value *registers = memory_new(program->registers.count, sizeof *registers);

    /* One task may run the same kernel twice at once, as zip() of a dataset with itself does. */
    memcpy(registers, program->registers.items, program->registers.count * sizeof *registers);
    self->stream = (struct stream){next, release};
    self->input = input;
    self->fallback = fallback;
    self->entry = program->entry;
    self->machine = (struct machine){.at = program->entry,
                                     .registers = registers,
                                     .arena = &self->arena,
                                     .memory_limit = BATCH_MEMORY + RECORD_MEMORY,
                                     .outputs = self->outputs,
                                     .origins = self->origins};
    return &self->stream;
}
