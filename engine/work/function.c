#include "work/function.h"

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

        return cpython_call_named("rddfs.runtime.bundles", "load", &pickle, 1, arena, answer,
                                  error);
    }
    if (!unpickle(function->sharer, error))
        return false;

    struct value arguments[] = {object_value(function->sharer->bundle),
                                value_int((int64_t)function->place)};
    return cpython_call_named("rddfs.runtime.bundles", "member", arguments, COUNT_OF(arguments),
                              arena, answer, error);
}

static bool take_answer(struct function *function, struct value *parts, struct arena *arena,
                        struct error *error) {
    if (!cpython_box(&parts[FUNCTION], arena, error))
        return false;
    cpython_retain(function->object = parts[FUNCTION].object);
    cpython_retain(function->bundle = parts[BUNDLE].object);

    function->lowered &= parts[CALLOUTS].kind == VALUE_OBJECT;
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
    binding_clear_counts(binding);
    function->binding = binding;
    cpython_retain(function->object = binding->function);

    bool ok = cpython_call_named("rddfs.runtime.bundles", "reuse", arguments, COUNT_OF(arguments),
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

/* Gets ready for the next call, in the machine or in CPython. */
static bool prepare(struct function *function, struct error *error) {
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

bool function_call(struct function *function, const struct value *arguments, size_t count,
                   struct arena *arena, struct value *result, struct error *error) {
    bool ready = function->lowered ? function->caller && !kernel_caller_is_slow(function->caller)
                                   : function->in_python;

    if (UNLIKELY(!ready) && !prepare(function, error))
        return false;
    if (function->lowered)
        return kernel_call(function->caller, arguments, count, arena, result, error);

    task_metrics.python_records += count > 0;
    function->python_records++;
    return cpython_call(function->object, arguments, count, arena, result, error);
}

void function_unload(struct function *function) {
    kernel_caller_free(function->caller);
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
    function->caller = NULL;
    function->in_python = false;
}
