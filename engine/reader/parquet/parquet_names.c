#include "reader/parquet/parquet_names.h"

#include "base/map.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"

struct finder {
    struct parquet_names *names;
    struct map origins; /* by name */
    VECTOR(struct slice) known;
};

struct value parquet_names_text(struct parquet_names *names, struct slice text) {
    text.data = arena_copy(&names->arena, text.data, text.size);
    text = utf8_repair(text, &names->arena);
    return value_str(text.data, text.size,
                     simd_ascii_size(text.data, text.size) == text.size ? VALUE_ASCII : 0);
}

static struct key_origin *origin_of(struct finder *finder, struct slice name) {
    struct key_origin *origin = map_get(&finder->origins, digest_of(name));

    if (!origin) {
        origin = arena_allocate(&finder->names->arena, sizeof *origin);
        *origin = (struct key_origin){.constant.kind = VALUE_NONE};
        map_put(&finder->origins, digest_of(name), origin);
        vector_push(&finder->known, name);
    }
    return origin;
}

static void take_folders(struct finder *finder, struct wire in) {
    while (wire_has_more(&in)) {
        struct key_origin *origin = origin_of(finder, wire_bytes(&in));
        enum folder_value kind = (enum folder_value)wire_number(&in);
        char *text = wire_text(&in);

        if (kind == FOLDER_INTEGER)
            origin->constant = value_int(strtoll(text, NULL, 10));
        else if (kind == FOLDER_TEXT)
            origin->constant = parquet_names_text(finder->names, slice_of(text));
        free(text);
    }
}

static bool fail_missing(const struct finder *finder, const char *file, struct slice name,
                         struct error *error) {
    error_format(error, EIO, "cannot read %s: it has no column '%.*s', only", file, (int)name.size,
                 name.data);
    vector_each (known, &finder->known)
        error_append(error, "%s %.*s", known == finder->known.items ? "" : ",", (int)known->size,
                     known->data);
    return false;
}

static bool add_key(struct finder *finder, const char *file, struct slice name,
                    struct error *error) {
    struct parquet_names *names = finder->names;
    const struct key_origin *origin = map_get(&finder->origins, digest_of(name));

    if (!origin)
        return fail_missing(finder, file, name, error);
    if (origin->field && origin->constant.kind == VALUE_PRIVATE)
        return error_set(error, EIO, "cannot read %s: the column name '%.*s' is repeated", file,
                         (int)name.size, name.data);
    names->keys[names->count] = parquet_names_text(names, name);
    names->origins[names->count++] = *origin;
    return true;
}

bool parquet_names_find(struct parquet_names *names, const struct split *split,
                        const struct parquet_schema *schema, struct error *error) {
    struct finder finder = {.names = names};
    struct wire wanted = wire_over(buffer_slice(&split->options.names));
    bool good = true;

    for (struct wire in = wire_over(buffer_slice(&split->groups.names)); wire_has_more(&in);)
        origin_of(&finder, wire_bytes(&in));
    vector_each (field, &schema->fields) {
        struct key_origin *origin = origin_of(&finder, field->name);

        origin->constant.kind =
            origin->field ? VALUE_PRIVATE : VALUE_NONE; /* a second of its name */
        origin->field = field;
    }
    take_folders(&finder, wire_over(buffer_slice(&split->groups.folders)));

    /* columns= has no name twice, so it cannot have more than are known. */
    names->keys = memory_new(finder.known.count, sizeof *names->keys);
    names->origins = memory_new(finder.known.count, sizeof *names->origins);
    for (size_t i = 0; good && !split->options.names.size && i < finder.known.count; i++)
        good = add_key(&finder, split->name, finder.known.items[i], error);
    while (good && wire_has_more(&wanted))
        good = add_key(&finder, split->name, wire_bytes(&wanted), error);

    map_release(&finder.origins, NULL);
    vector_release(&finder.known);
    return good;
}

void parquet_names_release(struct parquet_names *names) {
    free(names->keys);
    free(names->origins);
    arena_release(&names->arena);
}
