#include "work/function.h"

#include "base/wire.h"
#include "record/cpython.h"

/* The items of what bundles.load() and bundles.member() give. */
enum {
    FUNCTION,
    CALLOUTS, /* None where it cannot run natively */
    BUNDLE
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

bool function_call(struct function *function, const struct value *arguments, size_t count,
                   struct arena *arena, struct value *result, struct error *error) {
    if (!function_prepare(function, error))
        return false;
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
        function->reason_count = binding->sites[site].calls;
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
    binding_clear_counts(binding);
}

void function_put_profile(struct function *function, struct buffer *out) {
    take_counts(function);
    if (!function->reason.size && function->python_records) {
        buffer_format(&function->reason, "%s",
                      function->obstacle ?: "it takes or gives CPython's own objects");
        function->reason_count = function->python_records;
    }
    wire_put_number(out, function->counts.records + function->python_records);
    wire_put_number(out, function->counts.python_records + function->python_records);
    wire_put_number(out, function->counts.call_outs);
    wire_put_number(out, function->reason_count);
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
