#include "native/vm/handover.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    /* What things cost, in instructions that CPython would have to do in place of the machine. */
    CALL_OUT_COST = 5,
    RECORD_COST = 4, /* of making a record an object, and its result a value */

    FIRST_TRIAL = 20 * MILLISECOND,
    TRIAL_BACKOFF = 4,
    SLOW_INSTRUCTION = 40, /* nanoseconds; CPython is never faster than a machine that is below */
    ROW_TIME = 400,        /* nor does it make an object of a row of columns in less */
    MARGIN = 8,            /* CPython must win by this fraction */

    /* A first loss may be due to something that is done once, or to another process. */
    LOSSES_NEEDED = 3,
    CLEAR_LOSS = 10 * MILLISECOND, /* so slow a batch counts twice, unless it is the first */
    CALL_LOSSES_NEEDED = 16,
    LARGEST_TRIED_GROUP = 16384,

    QUICK_BATCH = 20000, /* nanoseconds; reading the clock for each such batch would show */
    MOST_UNTIMED = 10,

    FAN_OUT = 4, /* more outputs than a lane has room for */
    FAN_OUT_RECORDS = 32
};

struct trials trials;

struct ramp {
    struct stream stream;
    struct stream *input;
    struct batch rest;
    size_t given;
};

static bool ramp_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct ramp *ramp = CONTAINER_OF(stream, struct ramp, stream);
    struct batch *rest = &ramp->rest;

    if (!rest->count && !stream_next(ramp->input, rest, error))
        return false;
    *batch = *rest;
    if (!rest->chunk && ramp->given < BATCH_RECORDS)
        batch->count = MIN(rest->count, MAX(ramp->given, 1));
    ramp->given += batch->count;
    rest->count -= batch->count;
    if (rest->count) {
        rest->records += batch->count;
        rest->origins = rest->origins ? rest->origins + batch->count : NULL;
    }
    return true;
}

static void ramp_free(struct stream *stream) {
    struct ramp *ramp = CONTAINER_OF(stream, struct ramp, stream);

    stream_free(ramp->input);
    free(ramp);
}

static void ramp_demand(struct stream *stream, struct demand demand) {
    stream_demand(CONTAINER_OF(stream, struct ramp, stream)->input, demand);
}

struct stream *handover_ramp(struct stream *input) {
    struct ramp *ramp = NEW(struct ramp);

    *ramp =
        (struct ramp){{ramp_next, ramp_free, input->demand ? ramp_demand : NULL}, input, {0}, 0};
    return &ramp->stream;
}

/* The processor's time is dearer to read, so only a trial that follows a loss uses it. */
static int64_t time_for(const struct contest *contest) {
    return contest->losses ? clock_processor() : clock_now();
}

static bool is_timed(const struct handover *handover) {
    return !handover->untimed || handover->batches % (MOST_UNTIMED + 1) == 0;
}

void handover_begin_run(struct handover *handover) {
    handover->began = is_timed(handover) ? time_for(handover->contest) : 0;
}

void handover_end_run(struct handover *handover, struct activation *activation) {
    const struct machine *machine = &activation->machine;
    int64_t time = is_timed(handover) ? time_for(handover->contest) - handover->began : 0;

    handover->batch_time += time;
    handover->contest->time += time * (1 + handover->untimed);
    activation->time += time * (1 + handover->untimed);
    if (handover->knows_fan_out || !(machine->program->flags & FORM_LOOPS))
        return;

    /* With FORM_LOOPS, no register is left over from an earlier arena. */
    for (size_t i = 1; i < machine->program->steps.count; i++)
        if (is_plain(*machine_register(machine->registers, machine->program->steps.items[i].input)))
            handover->plain_inputs |= 1U << i;
}

static uint64_t count_work(const struct program *program, size_t first) {
    uint64_t work = 0;

    for (size_t i = first; i < program->steps.count; i++)
        work += program_step_work(&program->steps.items[i]);
    return work;
}

static uint64_t count_call_outs(const struct machine *machine) {
    uint64_t call_outs = 0;

    for (size_t i = 0; i < machine->program->steps.count; i++)
        call_outs += machine->bindings[i]->counts.call_outs;
    return call_outs;
}

bool activation_is_slow(struct activation *activation, size_t *first) {
    const struct machine *machine = &activation->machine;
    const struct program *program = machine->program;
    uint64_t call_outs = count_call_outs(machine);

    if (call_outs < activation->next_review)
        return false;
    for (*first = 0; !machine->bindings[*first]->counts.call_outs;)
        ++*first;
    activation->next_review = 2 * call_outs;

    uint64_t work =
        RECORD_COST * program->steps.items[*first].counter->runs + count_work(program, *first);
    return CALL_OUT_COST * call_outs > work - call_outs;
}

/* Many records that can pass to another kernel at no cost are better off there, side by side. */
static bool fans_out(struct handover *handover, const struct program *program, size_t *first) {
    const struct program_step *steps = program->steps.items;

    if (handover->knows_fan_out || steps[0].counter->runs < FAN_OUT_RECORDS)
        return false;
    handover->knows_fan_out = true;
    for (*first = 1; *first <= handover->options->last_cut; ++*first)
        if (handover->plain_inputs >> *first & 1 &&
            steps[*first].counter->runs > FAN_OUT * steps[*first - 1].counter->runs)
            return true;
    return false;
}

/* CPython could change an object, and could not be stopped in the middle of a large group. */
static bool is_unfit_for_trial(const struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i].kind == VALUE_OBJECT ||
            (values[i].kind == VALUE_GROUP && values[i].group->count > LARGEST_TRIED_GROUP) ||
            is_unfit_for_trial(values[i].items, item_count(values[i])))
            return true;
    return false;
}

/* Other than on accumulators, which a rehearsal puts back. */
static bool has_native_effects(const struct program *program) {
    vector_each (step, &program->steps)
        for (const struct instruction *at = step->code; at < step->code + step->count; at++)
            if (at->opcode == OP_CALL && primitive_has_effects(at->primitive) &&
                strcmp(at->primitive->name, "accumulate") != 0)
                return true;
    return false;
}

/* Any other effect takes a call-out. If the machine came to none, CPython will not either. */
bool kernel_can_rehearse(const struct kernel *kernel, const struct value *values, size_t count,
                         bool called_out) {
    const struct program *program = &kernel->program;

    return !(program->flags & FORM_UNREPEATABLE && (called_out || has_native_effects(program))) &&
           !is_unfit_for_trial(values, count);
}

static bool loses_trial(struct handover *handover, struct activation *activation) {
    const struct machine *machine = &activation->machine;
    const struct kernel_options *options = handover->options;
    const struct kernel *kernel = CONTAINER_OF(machine->program, struct kernel, program);
    struct contest *contest = handover->contest;
    int64_t time = handover->batch_time;

    if (!trials.are_allowed || contest->time < MAX(contest->next_trial, FIRST_TRIAL) ||
        !machine->input.count || !time)
        return false;

    bool has_rows = scan_has_rows(handover->scan);
    uint64_t least = SLOW_INSTRUCTION * count_work(machine->program, 0) +
                     (has_rows ? ROW_TIME * machine->program->steps.items[0].counter->runs : 0);
    if (activation->time < (int64_t)least ||
        (has_rows && !scan_build(handover->scan, 0, machine->input.count, machine->error)) ||
        !kernel_can_rehearse(kernel, machine->input.records, machine->input.count,
                             count_call_outs(machine) > handover->call_outs)) {
        *contest = (struct contest){contest->time, contest->time + FIRST_TRIAL, 0};
        return false;
    }
    if (!options->rehearse(options->context, &machine->input, time - time / MARGIN)) {
        /* CPython's first try may have gone on imports, so a second follows soon. */
        int64_t wait = contest->next_trial ? (TRIAL_BACKOFF - 1) * contest->time : time;

        *contest = (struct contest){contest->time, contest->time + wait, 0};
        return false;
    }
    contest->losses += 1 + (contest->losses && time > CLEAR_LOSS);
    return contest->losses >= LOSSES_NEEDED;
}

bool handover_review(struct handover *handover, struct activation *activation,
                     struct verdict *verdict) {
    bool has_lost = loses_trial(handover, activation);

    if (is_timed(handover) && handover->batches > MOST_UNTIMED)
        handover->untimed = handover->batch_time < QUICK_BATCH ? MOST_UNTIMED : 0;
    handover->batches++;
    handover->call_outs = count_call_outs(&activation->machine);
    handover->batch_time = 0;
    *verdict = (struct verdict){VERDICT_LOST, 0};
    if (has_lost)
        return true;
    verdict->kind = VERDICT_CALLS_OUT;
    if (activation_is_slow(activation, &verdict->first))
        return true;
    verdict->kind = VERDICT_FANS_OUT;
    return fans_out(handover, activation->machine.program, &verdict->first);
}

bool kernel_score_trial(struct kernel *kernel, int64_t native_time, int64_t python_time) {
    struct contest *contest = &kernel->contest;

    if (python_time < native_time - native_time / MARGIN)
        contest->losses++;
    else
        contest->losses /= 2;
    contest->next_trial = contest->losses ? 0 : TRIAL_BACKOFF * contest->time;
    return contest->losses >= CALL_LOSSES_NEEDED;
}

bool kernel_wants_trial(const struct kernel_caller *caller) {
    const struct activation *activation = &caller->activation;
    const struct kernel *kernel = CONTAINER_OF(activation->machine.program, struct kernel, program);

    return caller->is_sluggish && trials.are_allowed &&
           kernel->contest.time >= MAX(kernel->contest.next_trial, FIRST_TRIAL);
}
