#include "work/function.h"

#include "record/cpython.h"

struct object *function_load(struct function *function, struct error *error) {
    if (function->object)
        return function->object;

    struct value pickle = value_bytes(function->pickle), loaded;
    struct arena arena = {0};
    if (host_call_named("rddfs.runtime.closures", "load_function", &pickle, 1, &arena, &loaded,
                        error) &&
        host_box(&loaded, &arena, error)) {
        function->object = loaded.object;
        host_retain(function->object);
    }
    arena_release(&arena);
    return function->object;
}

void function_unload(struct function *function) {
    if (function->object)
        host_release(function->object);
    function->object = NULL;
}

bool function_call_python(struct function *function, const struct value *arguments, size_t count,
                          struct arena *arena, struct value *result, struct error *error) {
    struct object *object = function_load(function, error);

    tally.python_records += count > 0;
    return object && host_call(object, arguments, count, arena, result, error);
}
