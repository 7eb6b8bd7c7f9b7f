#include "work/function.h"

#include "record/cpython.h"

struct object *function_load(struct function *function, struct error *error) {
    if (function->object)
        return function->object;

    struct value pickle = value_bytes(function->pickle), loaded;
    struct arena arena = {0};
    if (cpython_call_named("rddfs.runtime.closures", "load_function", &pickle, 1, &arena, &loaded,
                           error) &&
        cpython_box(&loaded, &arena, error)) {
        function->object = loaded.object;
        cpython_retain(function->object);
    }
    arena_release(&arena);
    return function->object;
}

void function_unload(struct function *function) {
    if (function->object)
        cpython_release(function->object);
    function->object = NULL;
}

bool function_call_python(struct function *function, const struct value *arguments, size_t count,
                          struct arena *arena, struct value *result, struct error *error) {
    struct object *object = function_load(function, error);

    task_metrics.python_records += count > 0;
    return object && cpython_call(object, arguments, count, arena, result, error);
}
