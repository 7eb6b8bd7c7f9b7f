#include "native/vm/object_weight.h"

#include "record/cpython.h"

enum {
    HEAVY = 16 << 10, /* bytes; to weigh such an object takes far less time than to make it */
    SAMPLING = 32,    /* of lighter ones, one in so many is weighed */
    MOST_PARTS = 8
};

static bool is_new_object(struct value value) {
    return value.kind == VALUE_OBJECT && !cpython_is_shared(value.object);
}

/* An object, or those in a short tuple or list. */
static size_t weigh(struct value value, struct arena *arena) {
    struct error ignored;
    struct value size;
    size_t total = 0;

    for (size_t i = 0; is_sequence(value) && i < MIN(value.size, MOST_PARTS); i++)
        total += weigh(value.items[i], arena);
    if (is_new_object(value) &&
        cpython_call_named("rddfs.worker.keys", "footprint", &value, 1, arena, &size, &ignored) &&
        size.kind == VALUE_INT)
        total += (size_t)size.integer;
    return total;
}

void object_weight_charge(struct value result, uint64_t calls, size_t *weight,
                          struct arena *arena) {
    if (calls % SAMPLING == 1 || *weight >= HEAVY)
        *weight = weigh(result, arena);
    arena->size += *weight;
}
