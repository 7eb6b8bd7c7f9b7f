#include "work/function.h"

#include "base/clock.h"
#include "base/wire.h"
#include "native/vm/handover.h"
#include "record/cpython.h"

/* The items of what bundles.load() and bundles.member() give. */
enum {
    FUNCTION,
    CALLOUTS, /* None where it cannot run natively */
    BUNDLE
};

enum {
    USUAL_RECORD_TIME = 500 /* nanoseconds in CPython, for a profile that has nothing to go by */
};

static struct value object_value(struct object *object) {
    return (struct value){.kind = VALUE_OBJECT, .object = object};
}

static bool unpickle(struct function *function, struct error *error);

static bool ask_python(struct function *function, struct arena *arena, struct value *answer,
                       struct error *error) {
    if (!function->sharer) {
        struct value pickle = value_bytes(function->pickle);

        return cpython_call_named("rddfs.worker.bundles", "load", &pickle, 1, arena, answer, error);
    }
    if (!unpickle(function->sharer, error))
        return false;

    struct value arguments[] = {object_value(function->sharer->bundle),
                                value_int((int64_t)function->place)};
    return cpython_call_named("rddfs.worker.bundles", "member", arguments, COUNT_OF(arguments),
                              arena, answer, error);
}

static bool take_answer(struct function *function, struct value *parts, struct arena *arena,
                        struct error *error) {
    if (!cpython_box(&parts[FUNCTION], arena, error))
        return false;
    cpython_retain(function->object = parts[FUNCTION].object);
    cpython_retain(function->bundle = parts[BUNDLE].object);

    if (function->lowered && parts[CALLOUTS].kind != VALUE_OBJECT) {
        function->lowered = false;
        function->obstacle =
            "a variable that it reads is not in a worker what it was in the script";
    }
    if (function->lowered)
        function->binding = binding_new(function->object, parts[CALLOUTS].object, error);
    return !function->lowered || function->binding;
}

static bool unpickle(struct function *function, struct error *error) {
    struct arena arena = {0};
    struct value answer;

    bool ok = function->object || (ask_python(function, &arena, &answer, error) &&
                                   take_answer(function, answer.items, &arena, error));
    arena_release(&arena);
    return ok;
}

/* Unpickling and copying a large table again for each task would cost more than many a task. */
static bool take_spare(struct function *function, struct error *error) {
    struct binding *binding = *function->spare;
    struct value arguments[] = {object_value(binding->callouts), object_value(binding->function)};
    struct arena arena = {0};
    struct value nothing;

    *function->spare = NULL;
    if (binding->touched) {
        binding_free(binding);
        return true;
    }
    function->binding = binding;
    cpython_retain(function->object = binding->function);

    bool ok = cpython_call_named("rddfs.worker.bundles", "reuse", arguments, COUNT_OF(arguments),
                                 &arena, &nothing, error);
    arena_release(&arena);
    return ok;
}

bool function_bind(struct function *function, struct error *error) {
    if (!function->object && function->spare && *function->spare && !take_spare(function, error))
        return false;
    return unpickle(function, error);
}

struct object *function_load(struct function *function, struct error *error) {
    function->lowered = false;
    if (!unpickle(function, error) || (function->changes && !binding_expose_all(error)))
        return NULL;
    if (function->binding) {
        function->binding->touched = true;
        if (!binding_flush(function->binding, error))
            return NULL;
    }
    function->in_python = true;
    return function->object;
}

static bool start(struct function *function, struct error *error) {
    if (function->lowered && !function->caller) {
        if (!function_bind(function, error))
            return false;
        if (function->lowered) {
            function->caller = kernel_caller_new(function->kernel, function->binding);
            return true;
        }
    }
    return function_load(function, error) != NULL;
}

bool function_prepare(struct function *function, struct error *error) {
    bool ready = function->lowered ? function->caller && !kernel_caller_is_slow(function->caller)
                                   : function->in_python;

    return LIKELY(ready) || start(function, error);
}

void function_hand_over(struct function *function, bool for_good) {
    function->lowered = false;
    trials.have_mattered |= for_good;
    if (function->has_lost)
        *function->has_lost |= for_good;
}

static struct task_metrics before_rehearsal;

static void tell_tallies(const char *request) {
    struct arena arena = {0};
    struct value nothing;
    struct error ignored; /* they only copy what was unpickled */

    cpython_call_named("rddfs.worker.tasks", request, NULL, 0, &arena, &nothing, &ignored);
    arena_release(&arena);
}

void function_begin_rehearsal(void) {
    before_rehearsal = task_metrics;
    tell_tallies("save_tallies");
}

void function_end_rehearsal(void) {
    tell_tallies("restore_tallies");
    task_metrics = before_rehearsal;
}

/* How long CPython takes for a call that the machine has done. */
static int64_t rehearse(struct function *function, const struct value *arguments, size_t count,
                        bool called_out) {
    struct arena arena = {0};
    struct value result;
    struct error error;

    if (!kernel_can_rehearse(function->kernel, arguments, count, called_out))
        return INT64_MAX;
    function_begin_rehearsal();

    int64_t began = clock_processor();
    bool ok = cpython_call(function->object, arguments, count, &arena, &result, &error);
    int64_t time = clock_processor() - began;

    arena_release(&arena);
    function_end_rehearsal();
    return ok ? time : INT64_MAX;
}

static bool call_in_trial(struct function *function, const struct value *arguments, size_t count,
                          struct arena *arena, struct value *result, struct error *error) {
    const struct binding_counts *counts = &function->binding->counts;
    uint64_t call_outs = counts->call_outs;
    int64_t began = clock_processor();

    if (!kernel_call(function->caller, arguments, count, arena, result, error))
        return false;

    int64_t time = clock_processor() - began;
    int64_t python_time = rehearse(function, arguments, count, counts->call_outs > call_outs);
    if (kernel_score_trial(function->kernel, time, python_time))
        function_hand_over(function, true);
    return true;
}

bool function_call(struct function *function, const struct value *arguments, size_t count,
                   struct arena *arena, struct value *result, struct error *error) {
    if (!function_prepare(function, error))
        return false;
    if (function->lowered && UNLIKELY(kernel_wants_trial(function->caller)))
        return call_in_trial(function, arguments, count, arena, result, error);
    if (function->lowered)
        return kernel_call(function->caller, arguments, count, arena, result, error);

    task_metrics.python_records += count > 0;
    function->python_records++;
    return cpython_call(function->object, arguments, count, arena, result, error);
}

static void record_reason(struct function *function) {
    struct binding *binding = function->binding;
    size_t site = binding_busiest_site(binding);
    struct value arguments[] = {object_value(binding->callouts), value_int((int64_t)site)}, text;
    struct arena arena = {0};
    struct error ignored; /* the profile is only advice */

    if (cpython_call_named("rddfs.worker.callouts", "reason_of", arguments, COUNT_OF(arguments),
                           &arena, &text, &ignored) &&
        text.kind == VALUE_STR) {
        function->reason.size = 0;
        buffer_append(&function->reason, text.text, text.size);
        function->reason_weight = binding->sites[site].time;
    }
    arena_release(&arena);
}

static void take_counts(struct function *function) {
    struct binding *binding = function->binding;

    kernel_caller_free(function->caller);
    function->caller = NULL;
    if (!binding)
        return;
    if (binding->counts.call_outs)
        record_reason(function);
    function->counts.records += binding->counts.records;
    function->counts.python_records += binding->counts.python_records;
    function->counts.call_outs += binding->counts.call_outs;
    function->counts.native_time += binding->counts.native_time;
    function->counts.python_time += binding->counts.python_time;
    binding_clear_counts(binding);
}

void function_put_profile(struct function *function, struct buffer *out) {
    const struct binding_counts *counts = &function->counts;

    take_counts(function);

    /* A record that CPython had to itself is taken to cost what the others did. */
    double each = (double)(counts->native_time + counts->python_time) / (double)counts->records;
    int64_t alone =
        (int64_t)((counts->records ? each : USUAL_RECORD_TIME) * (double)function->python_records);
    if (function->python_records && function->has_lost && *function->has_lost) {
        function->reason.size = 0;
        function->obstacle = "it runs in CPython, which has turned out to be faster";
    }
    if (!function->reason.size && function->python_records) {
        buffer_format(&function->reason, "%s",
                      function->obstacle ?: "it takes or gives CPython's own objects");
        function->reason_weight = MAX(alone, 1);
    }
    wire_put_number(out, counts->records + function->python_records);
    wire_put_number(out, counts->python_records + function->python_records);
    wire_put_number(out, counts->call_outs);
    wire_put_number(out, (uint64_t)counts->native_time);
    wire_put_number(out, (uint64_t)(counts->python_time + alone));
    wire_put_number(out, (uint64_t)function->reason_weight);
    wire_put_bytes(out, buffer_slice(&function->reason));
}

void function_release(struct function *function) {
    function_unload(function);
    buffer_release(&function->reason);
}

void function_unload(struct function *function) {
    take_counts(function);
    if (function->binding && function->spare && !*function->spare && !function->binding->touched)
        *function->spare = function->binding;
    else
        binding_free(function->binding);
    if (function->object)
        cpython_release(function->object);
    if (function->bundle)
        cpython_release(function->bundle);
    function->object = function->bundle = NULL;
    function->binding = NULL;
    function->in_python = false;
}
