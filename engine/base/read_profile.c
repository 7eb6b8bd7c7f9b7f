#include "base/read_profile.h"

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

void read_profile_add_fields(struct read_profile *profile, struct slice lines) {
    struct buffer *fields = &profile->fields;

    while (lines.size && fields->size < MOST_FIELD_BYTES) {
        struct slice line = take_line(&lines);

        if (!has_line(buffer_slice(fields), line))
            buffer_append(fields, line.data, line.size);
    }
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
    read_profile_add_fields(total, buffer_slice(&more->fields));
}

void read_profile_add_wire(struct read_profile *total, struct wire *in) {
    total->chunks += wire_number(in);
    total->skipped_chunks += wire_number(in);
    total->searched_bytes += wire_number(in);
    read_profile_add_fields(total, wire_bytes(in));
}
