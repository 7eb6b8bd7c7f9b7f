#include "exec/render_record.h"

#include "exec/render_json.h"
#include "native/types/repr.h"

bool render_expose_items(struct value *record, struct arena *arena, struct error *error) {
    struct value items;

    if (value_is_tuple(*record))
        record->kind = VALUE_TUPLE;
    if (value_is_time_or_decimal(*record))
        *record = repr_scalar_str(*record, arena);
    if (!render_is_foreign(*record))
        return true;
    if (!render_in_python("as_items", *record, arena, &items, error))
        return false;
    if (items.kind == VALUE_TUPLE)
        *record = items;
    return true;
}

static bool has_field_names(struct value record) {
    if (record.kind != VALUE_INSTANCE || !value_is_tuple(record))
        return render_is_dataclass(record);
    return record.size && !shape_is_struct(shape_of(record));
}

bool render_expose_columns(struct value *record, struct arena *arena, struct error *error) {
    struct value named;

    if (has_field_names(*record))
        *record = render_named_fields(*record, arena);
    if (!render_is_foreign(*record))
        return true;
    if (!render_in_python("as_columns", *record, arena, &named, error))
        return false;
    if (named.kind == VALUE_TUPLE)
        *record = (struct value){.kind = VALUE_DICT, .size = named.size / 2, .items = named.items};
    return true;
}

bool render_name_of(struct value key, struct arena *arena, struct slice *name,
                    struct error *error) {
    if (key.kind != VALUE_STR && !render_in_python("as_cell", key, arena, &key, error))
        return false;
    *name = value_slice(key);
    return true;
}
