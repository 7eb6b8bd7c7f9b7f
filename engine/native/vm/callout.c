#include "native/vm/callout.h"

#include "base/clock.h"
#include "native/types/cursor.h"
#include "native/vm/box_argument.h"
#include "native/vm/object_weight.h"
#include "record/cpython.h"

enum {
    ALWAYS_TIMED = 64, /* a site's first calls; reading the clock costs a third of a short one */
    TIMED_AMONG = 13
};

static struct value fail_for_good(struct machine *machine) {
    machine->broken = true;
    return BAIL;
}

static struct value object_value(struct object *object) {
    return (struct value){.kind = VALUE_OBJECT, .object = object};
}

static struct object *code_of(struct binding *binding, size_t site, struct error *error) {
    struct site_state *state = &binding->sites[site];
    struct value arguments[] = {object_value(binding->callouts), value_int((int64_t)site)}, code;

    if (!state->code && cpython_call_named("rddfs.worker.callouts", "code_of", arguments,
                                           COUNT_OF(arguments), &binding->arena, &code, error))
        state->code = code.object;
    return state->code;
}

static void count_python_record(struct machine *machine, const struct site *site) {
    const struct program *program = machine->program;
    struct binding_counts *counts = &machine->bindings[site->step]->counts;
    uint64_t own = counts->records + program->steps.items[site->step].counter->runs;
    uint64_t first = machine->bindings[0]->counts.records + program->steps.items[0].counter->runs;

    counts->python_records += counts->last_python_record != own;
    counts->last_python_record = own;
    task_metrics.python_records += machine->python_record != first;
    machine->python_record = first;
}

/* Counts the call, and exposes the externals if it could change what one is a copy of. */
static bool prepare(struct machine *machine, const struct site *site, unsigned reach) {
    struct binding *binding = machine->bindings[site->step];

    ASSERT(site->step < machine->program->steps.count && site->number < binding->site_count);
    binding->sites[site->number].calls++;
    binding->counts.call_outs++;
    if (site->is_fallback && !reach)
        count_python_record(machine, site);

    /* The object may have come from an earlier step's externals. */
    for (size_t i = 0; (reach & REACH_LIBRARY) && i <= site->step; i++)
        machine->bindings[i]->touched = true;

    bool may_change = site->access == ACCESS_USER || (reach & REACH_USER) ||
                      (site->access == ACCESS_LIBRARY && (reach & REACH_CONTAINER));
    return !may_change || binding_expose_all(machine->error);
}

/* When a call that is to be timed began, or else 0. */
static int64_t begin_timing(const struct machine *machine, const struct site *site) {
    uint64_t calls = machine->bindings[site->step]->sites[site->number].calls + 1;

    return calls <= ALWAYS_TIMED || calls % TIMED_AMONG == 0 ? clock_now() : 0;
}

static void end_timing(struct machine *machine, const struct site *site, int64_t began) {
    struct binding *binding = machine->bindings[site->step];
    struct site_state *state = &binding->sites[site->number];

    if (!began)
        return;

    int64_t time = (clock_now() - began) * (state->calls <= ALWAYS_TIMED ? 1 : TIMED_AMONG);
    state->time += time;
    binding->counts.python_time += time;
    machine->python_time += time;
}

static struct value take_result(struct machine *machine, const struct site *site, bool returned,
                                struct value result) {
    if (returned && is_scalar(result))
        return result;
    if (returned) {
        struct site_state *state = &machine->bindings[site->step]->sites[site->number];

        object_weight_charge(result, state->calls, &state->weight, machine->arena);
        return cell_adopt(result, machine->arena);
    }
    machine->failure = result;
    machine->raised_at = site;
    return BAIL;
}

struct value callout_run(struct machine *machine, const struct instruction *at) {
    const struct site *site = at->site;
    struct boxing boxing = {.arena = machine->arena, .error = machine->error};
    struct value arguments[MOST_OPERANDS], result;
    int64_t began = begin_timing(machine, site);

    for (size_t i = 0; i < at->count; i++) {
        arguments[i] = *machine_register(machine->registers, at->operands[i].offset);
        if (!box_argument(&boxing, &arguments[i]))
            return fail_for_good(machine);
    }

    struct object *code = code_of(machine->bindings[site->step], site->number, machine->error);
    if (!code || !prepare(machine, site, boxing.reach))
        return fail_for_good(machine);
    if ((boxing.made_objects || site->access != ACCESS_READS) &&
        (machine->program->flags & FORM_LOOPS) &&
        !cursor_follow(&boxing, machine->registers, machine->program->registers.count))
        return fail_for_good(machine);

    bool returned = cpython_try(code, arguments, at->count, machine->arena, &result);
    end_timing(machine, site, began);
    return take_result(machine, site, returned, result);
}

struct value callout_next(struct machine *machine, const struct instruction *at) {
    struct value *cursor = machine_register(machine->registers, at->a);
    struct boxing boxing = {.arena = machine->arena, .error = machine->error};
    struct value item;
    int64_t began = begin_timing(machine, at->site);

    if (!box_value(&boxing, cursor) || !prepare(machine, at->site, boxing.reach))
        return fail_for_good(machine);

    ASSERT(cursor->kind == VALUE_OBJECT);
    enum cpython_turn turn = cpython_next(cursor->object, machine->arena, &item);
    end_timing(machine, at->site, began);
    if (turn == CPYTHON_ENDED)
        return (struct value){.kind = VALUE_END};
    return take_result(machine, at->site, turn == CPYTHON_GAVE, item);
}

struct value callout_export(struct machine *machine, struct value value) {
    struct boxing boxing = {.arena = machine->arena, .error = machine->error};
    struct export export = machine_export(machine);
    struct value copy = cell_export(&export, value);

    machine->emitted_objects |= export.has_objects || is_bail(copy);
    if (!is_bail(copy))
        return copy;
    return box_value(&boxing, &value) ? value : fail_for_good(machine);
}

bool callout_blame(struct machine *machine) {
    if (machine->broken)
        return false;
    if (machine->failure.kind != VALUE_OBJECT)
        return error_set(machine->error, EIO,
                         "the native machine is stuck, which is a bug; --no-native avoids it");

    const struct site *site = machine->raised_at;
    struct binding *binding = machine->bindings[site->step];
    struct value arguments[] = {object_value(binding->callouts), value_int(site->number),
                                machine->failure};
    struct value nothing;

    cpython_call_named("rddfs.worker.callouts", "raise_from", arguments, COUNT_OF(arguments),
                       machine->arena, &nothing, machine->error);
    task_metrics.failed_function = binding->function;
    return false;
}
