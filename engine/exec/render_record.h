/* Finding a record's fields, and their names, whatever its type. */
#pragma once

#include "record/cpython.h"

enum {
    RENDER_MOST_SHOWN_NAME = 100
};

/* The functions below take a record that has been through this. */
static inline bool render_unbox(struct value *record, struct arena *arena, struct error *error) {
    return LIKELY(record->kind != VALUE_OBJECT && record->kind != VALUE_PICKLED) ||
           cpython_unbox(record, arena, error);
}

/* Makes a record whose fields have names a VALUE_DICT, though a Row's names may repeat. */
bool render_expose_columns(struct value *record, struct arena *arena, struct error *error);

/* Makes a record that has fields a tuple or list of them, and leaves any other as it is. */
bool render_expose_items(struct value *record, struct arena *arena, struct error *error);

static inline bool render_has_items(struct value record) {
    return record.kind == VALUE_TUPLE || record.kind == VALUE_LIST;
}

/* A dict's key as the name of a column. */
bool render_name_of(struct value key, struct arena *arena, struct slice *name, struct error *error);
