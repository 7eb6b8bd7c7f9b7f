#include "reader/csv_row.h"

#include "reader/simd_lines.h"

struct cursor {
    const char *at, *end;
    struct slice separator;
    struct arena *arena;
};

static inline bool at_separator(const struct cursor *cursor, const char *at) {
    struct slice separator = cursor->separator;

    return *at == separator.data[0] &&
           (separator.size == 1 || ((size_t)(cursor->end - at) > separator.size &&
                                    memcmp(at, separator.data, separator.size) == 0));
}

static inline struct slice take_plain(struct cursor *cursor) {
    const char *start = cursor->at, *at = start;

    while (!simd_is_line_end(*at) && !at_separator(cursor, at))
        at++;
    cursor->at = at;
    return (struct slice){start, (size_t)(at - start)};
}

static struct slice unescape(struct slice quoted, struct slice tail, struct arena *arena) {
    char *text = arena_allocate(arena, quoted.size + tail.size);
    size_t size = 0;

    for (size_t i = 0; i < quoted.size; i += quoted.data[i] == '"' ? 2 : 1)
        text[size++] = quoted.data[i];
    memcpy(text + size, tail.data, tail.size);
    return (struct slice){text, size + tail.size};
}

static enum csv_row_outcome take_quoted(struct cursor *cursor, struct slice *field) {
    const char *start = cursor->at + 1, *close = start;
    bool doubled = false;

    while ((close = memchr(close, '"', (size_t)(cursor->end - close))) && close[1] == '"') {
        doubled = true;
        close += 2;
    }
    if (!close)
        return CSV_ROW_OPEN;

    cursor->at = close + 1;
    *field = (struct slice){start, (size_t)(close - start)};

    /* Python keeps what follows a closing quote. After a line end, though, that is far more
     * likely to be the opening quote of a later field, and the rows between would vanish. */
    struct slice tail = take_plain(cursor);
    if (tail.size && simd_line_size(field->data, field->size) < field->size)
        return CSV_ROW_MISQUOTED;

    if (doubled || tail.size)
        *field = unescape(*field, tail, cursor->arena);
    return CSV_ROW_WHOLE;
}

enum csv_row_outcome csv_row_parse(struct csv_row *row, struct slice text, struct slice separator,
                                   struct arena *arena) {
    struct cursor cursor = {text.data, text.data + text.size, separator, arena};

    row->fields.count = row->extent = 0;
    for (; row->fields.count < CSV_ROW_MOST_FIELDS; cursor.at += separator.size) {
        struct slice field;

        if (*cursor.at == '"') {
            enum csv_row_outcome outcome = take_quoted(&cursor, &field);
            if (outcome != CSV_ROW_WHOLE)
                return outcome;
        } else {
            field = take_plain(&cursor);
        }

        vector_push(&row->fields, field);
        if (!csv_row_field_is_blank(field))
            row->extent = row->fields.count;

        if (simd_is_line_end(*cursor.at)) {
            row->size = (size_t)(cursor.at - text.data) + simd_line_end_size(cursor.at);
            return CSV_ROW_WHOLE;
        }
    }
    return CSV_ROW_TOO_WIDE;
}

void csv_row_release(struct csv_row *row) {
    vector_release(&row->fields);
}

void csv_row_explain(enum csv_row_outcome outcome, struct error *error) {
    if (outcome == CSV_ROW_TOO_WIDE)
        error_format(error, EIO, "a row has more than %d fields, which is the limit",
                     CSV_ROW_MOST_FIELDS);
    else
        error_format(error, EIO,
                     "a quoted field is not closed: close its quote, or check sep= and skip=; if "
                     "quotes mean nothing in this file, split the lines of sc.textFile");
}
