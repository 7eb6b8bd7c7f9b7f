/* Runs a pipeline kernel as a stream: gives it input, takes its outputs, and frees its garbage. */
#include "native/scan/needles.h"
#include "native/vm/activation.h"
#include "native/vm/callout.h"
#include "native/vm/handover.h"
#include "native/vm/kernel.h"
#include "native/vm/lockstep.h"

struct kernel_stream {
    struct stream stream;
    struct stream *input;
    struct kernel_options options;
    struct activation activation;
    struct lockstep lockstep;
    struct handover handover;
    struct arena arena;

    enum outcome outcome; /* of the latest run */
    bool replanned;       /* the input is now all that is left to give */
    uint64_t given, allowed;

    struct value outputs[MOST_OUTPUTS];
    uint64_t origins[MOST_OUTPUTS];
};

static bool is_between_records(const struct machine *machine) {
    return machine->at->opcode == OP_RECORD;
}

static bool needs_input(const struct machine *machine) {
    return (is_between_records(machine) || machine->at->opcode == OP_READ) &&
           machine->taken == machine->input.count && !machine->input_ended;
}

/* The outputs have been taken, so only the registers still point into the arena. */
static void free_garbage(struct kernel_stream *self) {
    struct machine *machine = &self->activation.machine;

    ASSERT(machine->arena == &self->arena);
    if (is_between_records(machine)) {
        (self->arena.size > BATCH_MEMORY ? arena_release : arena_reset)(&self->arena);
        machine->memory_limit = BATCH_MEMORY + RECORD_MEMORY;
        if (machine->program->flags & FORM_LOOPS)
            activation_clear_registers(&self->activation);
    } else if (self->outcome == OUTCOME_FULL) {
        activation_collect_in_place(&self->activation, NULL, 0);
    }
}

static bool take_input(struct kernel_stream *self, struct error *error) {
    struct machine *machine = &self->activation.machine;
    struct verdict verdict;

    if (is_between_records(machine) &&
        handover_review(&self->handover, &self->activation, &verdict)) {
        self->replanned = true;
        if (self->lockstep.scan)
            scan_build_always(self->lockstep.scan);
        activation_count_records(&self->activation);
        self->input = self->options.replan(self->options.context, self->input, verdict, error);
        return self->input != NULL;
    }
    if (!stream_next(self->input, &machine->input, error))
        return false;
    machine->taken = 0;
    machine->input_ended = machine->input.count == 0;
    if (machine->input_ended && is_between_records(machine))
        self->outcome = OUTCOME_RETURNED;
    return true;
}

static void compute(struct kernel_stream *self, struct batch *batch) {
    struct machine *machine = &self->activation.machine;

    machine->emitted = 0;
    machine->most_emitted =
        self->options.one_at_a_time ? 1 : MIN(self->allowed - self->given, MOST_OUTPUTS);
    machine->emitted_objects = false;
    machine->urgent = batching.single || self->given < URGENT_RECORDS;
    machine->tick = batching_tick();
    handover_begin_run(&self->handover);
    self->outcome = self->options.fans_out ? machine_run(machine)
                                           : lockstep_run(&self->lockstep, &self->activation);
    handover_end_run(&self->handover, &self->activation);
    self->given += machine->emitted;
    *batch = (struct batch){self->outputs, machine->emitted, self->origins};
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct kernel_stream *self = CONTAINER_OF(stream, struct kernel_stream, stream);
    struct machine *machine = &self->activation.machine;

    *batch = (struct batch){0};
    while (batch->count == 0 && self->outcome != OUTCOME_RETURNED && self->given < self->allowed) {
        if (self->replanned)
            return stream_next(self->input, batch, error);
        if (self->outcome == OUTCOME_FAILED) {
            callout_blame(machine);
            *error = *machine->error;
            error->origin = machine->origin;
            return false;
        }

        free_garbage(self);
        self->outcome = OUTCOME_PAUSED;
        if (!needs_input(machine))
            compute(self, batch);
        else if (!take_input(self, error))
            return false;
    }
    return true;
}

static void pass_demand(struct stream *stream, struct demand demand) {
    struct scan *scan = CONTAINER_OF(stream, struct kernel_stream, stream)->lockstep.scan;

    if (scan)
        stream_demand(scan_stream(scan), demand);
}

static void release(struct stream *stream) {
    struct kernel_stream *self = CONTAINER_OF(stream, struct kernel_stream, stream);
    struct verdict verdict = {VERDICT_LOST, 0};

    if (self->activation.machine.program->flags & FORM_PARTITION &&
        activation_is_slow(&self->activation, &verdict.first))
        self->options.replan(self->options.context, NULL, verdict, NULL);
    arena_release(&self->arena);
    stream_free(self->input);
    free(self->activation.machine.error);
    lockstep_release(&self->lockstep);
    activation_release(&self->activation);
    free(self);
}

static void read_selectively(struct kernel_stream *self, struct kernel *kernel) {
    bool is_fixed = self->options.externals_are_fixed;
    const struct program *program = self->activation.machine.program;
    struct demand demand = {.chunks = lanes_can_run(program) && !self->options.fans_out};

    if (program->entry->opcode == OP_RECORD)
        demand.needles = needles_find(&self->activation, program->entry, is_fixed);
    stream_demand(self->input, demand);
    if (demand.chunks) {
        self->lockstep.scan =
            scan_new(self->input, &self->activation, is_fixed, &kernel->refused_tallies);
        self->handover.scan = self->lockstep.scan;
        self->input = scan_stream(self->lockstep.scan);
    }
}

struct stream *kernel_stream(struct kernel *kernel, struct stream *input,
                             struct kernel_options options) {
    struct kernel_stream *self = NEW(struct kernel_stream);
    struct machine *machine = &self->activation.machine;

    self->stream = (struct stream){next, release, pass_demand};
    self->input = options.ramps ? handover_ramp(input) : input;
    self->options = options;
    self->handover = (struct handover){.options = &self->options, .contest = &kernel->contest};
    self->outcome = OUTCOME_PAUSED;
    self->allowed = UINT64_MAX;

    activation_init(&self->activation, kernel, options.bindings);
    machine->registers[1] = value_int((int64_t)options.partition);
    machine->arena = &self->arena;
    machine->memory_limit = BATCH_MEMORY;
    machine->keeps_identity = options.keeps_identity;
    machine->keeps_externals = options.keeps_externals;
    machine->error = NEW(struct error);
    machine->outputs = self->outputs;
    machine->origins = self->origins;
    if (input->demand)
        read_selectively(self, kernel);
    return &self->stream;
}

void kernel_stream_limit(struct stream *stream, uint64_t count) {
    if (stream->next == next)
        CONTAINER_OF(stream, struct kernel_stream, stream)->allowed = count;
}
