#include "graph/read_profile.h"

#include "columns/chunk.h"

enum {
    MOST_FIELD_BYTES = 1024
};

static struct slice take_line(struct slice *rest) {
    const char *end = memchr(rest->data, '\n', rest->size);
    struct slice line = {rest->data, end ? (size_t)(end - rest->data) + 1 : rest->size};

    *rest = slice_after(*rest, line.size);
    return line;
}

static bool has_line(struct slice lines, struct slice line) {
    while (lines.size)
        if (slice_equal(take_line(&lines), line))
            return true;
    return false;
}

static void add_fields(struct buffer *fields, struct slice lines) {
    while (lines.size && fields->size < MOST_FIELD_BYTES) {
        struct slice line = take_line(&lines);

        if (!has_line(buffer_slice(fields), line))
            buffer_append(fields, line.data, line.size);
    }
}

void read_profile_add_chunk(struct read_profile *profile, const struct chunk *chunk) {
    struct buffer lines = {0};

    profile->chunks++;
    profile->skipped_chunks += chunk->is_skipped;
    for (uint32_t i = 0; i < chunk->column_count && lines.size < MOST_FIELD_BYTES; i++) {
        const struct column *column = &chunk->columns[i];

        if (column->is_loaded && column->parent && column->coding != CODING_FIELDS) {
            column_describe(column, &lines);
            buffer_append_byte(&lines, '\n');
        }
    }
    add_fields(&profile->fields, buffer_slice(&lines));
    buffer_release(&lines);
}

void read_profile_put(const struct read_profile *profile, struct buffer *out) {
    wire_put_number(out, profile->chunks);
    wire_put_number(out, profile->skipped_chunks);
    wire_put_number(out, profile->searched_bytes);
    wire_put_bytes(out, buffer_slice(&profile->fields));
}

void read_profile_add(struct read_profile *total, const struct read_profile *more) {
    total->chunks += more->chunks;
    total->skipped_chunks += more->skipped_chunks;
    total->searched_bytes += more->searched_bytes;
    add_fields(&total->fields, buffer_slice(&more->fields));
}

void read_profile_add_wire(struct read_profile *total, struct wire *in) {
    total->chunks += wire_number(in);
    total->skipped_chunks += wire_number(in);
    total->searched_bytes += wire_number(in);
    add_fields(&total->fields, wire_bytes(in));
}
