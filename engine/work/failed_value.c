#include "work/failed_value.h"

#include "record/cpython.h"

void failed_value_append(const char *label, struct value value, struct error *error) {
    struct arena arena = {0};
    struct value text;
    struct error lesser;

    if (cpython_call_named("rddfs.worker.abridged", "show", &value, 1, &arena, &text, &lesser))
        error_append(error, "\n  %s %.*s", label, (int)text.size, text.text);
    arena_release(&arena);
}
