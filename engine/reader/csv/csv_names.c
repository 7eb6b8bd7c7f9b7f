#include "reader/csv/csv_names.h"

#include <stdio.h>

#include "base/wire.h"
#include "reader/bytes/decoder.h"

static void add(struct csv_names *names, struct slice text) {
    struct slice name = {arena_copy(&names->arena, text.data, text.size), text.size};

    map_put(&names->known, digest_of(name), names);

    names->line_size += name.size + (names->all.count > 0);
    if (name.size)
        names->initials[(unsigned char)name.data[0]] = true;
    vector_push(&names->all, name);
}

static void find_keys(struct csv_names *names) {
    struct map seen = {0};
    size_t blanks = 0;

    vector_each (name, &names->all)
        blanks += csv_row_field_is_blank(*name);

    for (size_t i = 0; i < names->all.count; i++) {
        struct slice key = names->all.items[i];

        if (blanks > 1 && csv_row_field_is_blank(key)) {
            char text[sizeof "_c18446744073709551615"];

            key.size = (size_t)snprintf(text, sizeof text, "_c%zu", i);
            key.data = arena_copy(&names->arena, text, key.size);
        }
        if (map_get(&seen, digest_of(key)) && !names->repeated.data)
            names->repeated = key;
        map_put(&seen, digest_of(key), names);
        vector_push(&names->keys, key);
    }
    map_release(&seen, NULL);
}

bool csv_names_take(struct csv_names *names, struct slice fields, const char *encoding,
                    struct error *error) {
    bool good = true;

    for (struct wire in = wire_over(fields); good && wire_has_more(&in);) {
        struct buffer name = wire_buffer(&in);

        good = !encoding || decoder_convert(&name, encoding, error);
        add(names, buffer_slice(&name));
        buffer_release(&name);
    }
    find_keys(names);
    return good;
}

void csv_names_release(struct csv_names *names) {
    vector_release(&names->all);
    vector_release(&names->keys);
    map_release(&names->known, NULL);
    arena_release(&names->arena);
}

static bool has_each_once(const struct csv_names *names, const struct slice *fields) {
    struct map seen = {0};

    for (size_t i = 0; i < names->all.count && csv_names_has(names, fields[i]); i++)
        map_put(&seen, digest_of(fields[i]), &seen);

    bool each = seen.count == names->all.count;
    map_release(&seen, NULL);
    return each;
}

enum csv_likeness csv_names_compare(const struct csv_names *names, const struct csv_row *row) {
    const struct slice *fields = row->fields.items;
    size_t count = names->all.count, same = 0;

    if (!count || row->fields.count < count || row->extent > count ||
        (fields[0].size && !names->initials[(unsigned char)fields[0].data[0]]))
        return CSV_UNLIKE;

    while (same < count && slice_equal(fields[same], names->all.items[same]))
        same++;
    if (same == count)
        return CSV_SAME_NAMES;
    return has_each_once(names, fields) ? CSV_REORDERED_NAMES : CSV_UNLIKE;
}
