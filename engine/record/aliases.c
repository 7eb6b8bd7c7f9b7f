#include "record/aliases.h"

#include "record/cpython.h"
#include "record/shape.h"

enum {
    FIRST_PURGE = 1024
};

struct aliases aliases;

/* Objects of stored records that something else held too, if only for the moment. */
static struct map suspects;
static size_t next_purge = FIRST_PURGE;

bool aliases_may_be_in(struct value value) {
    if (value.kind != VALUE_TUPLE &&
        (value.kind != VALUE_INSTANCE || shape_of(value)->kind == SHAPE_OBJECT))
        return !is_scalar(value);
    return aliases_may_be_among(value);
}

bool aliases_may_be_among(struct value container) {
    for (size_t i = 0; i < item_count(container); i++)
        if (!is_scalar(container.items[i]) && aliases_may_be_in(container.items[i]))
            return true;
    return false;
}

/* False if one of its objects was in the map already. */
static bool add_objects(struct value value, struct map *shared) {
    if (value.kind == VALUE_OBJECT)
        return cpython_find_shared(value.object, shared);
    for (size_t i = 0; i < item_count(value); i++)
        if (!is_scalar(value.items[i]) && !add_objects(value.items[i], shared))
            return false;
    return true;
}

static void release_object(void *object) {
    cpython_release(object);
}

bool aliases_within(struct value record) {
    struct map shared = {0};
    bool found = !add_objects(record, &shared);

    if (shared.count)
        map_release(&shared, release_object);
    return found;
}

/* Forgets the suspects that nothing else holds any longer. */
static void purge(void) {
    struct map held = {0};
    size_t position = 0;

    for (struct object *object; (object = map_next(&suspects, &position));) {
        if (cpython_is_shared(object))
            map_put(&held, map_key_address(object), object);
        else
            cpython_release(object);
    }
    map_release(&suspects, NULL);
    suspects = held;
    next_purge = MAX(2 * held.count, FIRST_PURGE);
}

void aliases_see(struct value record) {
    if (is_scalar(record) || aliases.found)
        return;
    aliases.found = !add_objects(record, &suspects);
    if (suspects.count >= next_purge)
        purge();
}

bool aliases_end_watch(void) {
    /* One suspect may be all that holds another. */
    for (size_t before = SIZE_MAX; suspects.count && suspects.count < before; purge())
        before = suspects.count;

    bool found = aliases.found || suspects.count;
    map_release(&suspects, release_object);
    aliases.watched = aliases.found = false;
    return found;
}
