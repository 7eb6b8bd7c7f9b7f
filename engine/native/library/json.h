/*
 * json.loads(). All of the text is checked at once, but an object is a lazy cell, and a member is
 * parsed only when something asks for it.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/primitive.h"

enum {
    JSON_MOST_PEEKS = 32 /* each searches the members in order */
};

/* Of a str; BAIL for all that Python rejects, and for nesting past VALUE_MOST_DEPTH. */
struct value json_load(struct value text, struct arena *arena);

/* Whether the functions below apply, and are still worth it. */
static inline bool json_can_peek(struct value value, struct value key) {
    return value.kind == VALUE_CELL && cell_of(value)->state == CELL_JSON &&
           key.kind == VALUE_STR && cell_of(value)->peeks < JSON_MOST_PEEKS;
}

struct value json_member(struct cell *object, struct value key, struct value otherwise);
bool json_has_member(struct cell *object, struct value key);

/* Makes a CELL_JSON a CELL_DICT. */
struct value json_build(struct cell *object);
