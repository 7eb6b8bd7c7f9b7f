#include "reader/csv/csv_row.h"

#include "reader/text/simd_lines.h"

struct cursor {
    const char *at, *end;
    struct slice separator;
    char quote, escape;
    struct arena *arena;
    struct csv_row *row;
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

/* These two return NULL if the text ends first. */
static const char *find_plain_end(const struct cursor *cursor, const char *at) {
    while (at < cursor->end && !simd_is_line_end(*at) && !at_separator(cursor, at))
        at += *at == cursor->escape ? 2 : 1;
    return at < cursor->end ? at : NULL;
}

static const char *find_close(const struct cursor *cursor, const char *at, bool *escaped) {
    for (; at < cursor->end; at += 2) {
        if (!cursor->escape)
            at = memchr(at, cursor->quote, (size_t)(cursor->end - at)) ?: cursor->end;
        while (at < cursor->end && *at != cursor->quote && *at != cursor->escape)
            at++;

        if (at == cursor->end)
            break;
        if (*at == cursor->quote && at[1] != cursor->quote)
            return at;
        *escaped = true;
    }
    return NULL;
}

/* Copies text without the escapes, or the first of each two quotes. Returns the end of the copy. */
static char *unescape(char *out, struct slice text, char quote, char escape) {
    for (size_t i = 0; i < text.size; i++) {
        i += text.data[i] && (text.data[i] == quote || text.data[i] == escape);
        *out++ = text.data[i];
    }
    return out;
}

static struct slice join(const struct cursor *cursor, struct slice quoted, struct slice plain) {
    char *text = arena_allocate(cursor->arena, quoted.size + plain.size);
    char *end = unescape(text, quoted, cursor->quote, cursor->escape);

    end = unescape(end, plain, 0, cursor->escape);
    return (struct slice){text, (size_t)(end - text)};
}

/* Takes the rest of a field, with any escapes still in it. */
static inline bool take_unquoted(struct cursor *cursor, struct slice *text) {
    if (LIKELY(!cursor->escape)) {
        *text = take_plain(cursor);
        return true;
    }

    const char *end = find_plain_end(cursor, cursor->at);
    if (!end)
        return false;
    *text = (struct slice){cursor->at, (size_t)(end - cursor->at)};
    cursor->at = end;
    return true;
}

static enum csv_row_outcome take_quoted(struct cursor *cursor, struct slice *field) {
    bool escaped = false;
    const char *start = cursor->at + 1, *close = find_close(cursor, start, &escaped);
    struct slice tail;

    if (!close)
        return CSV_ROW_OPEN;

    cursor->at = close + 1;
    *field = (struct slice){start, (size_t)(close - start)};
    if (!take_unquoted(cursor, &tail))
        return CSV_ROW_OPEN;

    /* Python keeps what follows a closing quote. After a line end, though, that is far more
     * likely to be the opening quote of a later field, and the rows between would vanish. */
    if (tail.size && simd_line_size(field->data, field->size) < field->size)
        return CSV_ROW_MISQUOTED;
    if (!cursor->row->inner_quote && !csv_row_field_is_blank(tail))
        cursor->row->inner_quote = close;

    if (escaped || tail.size)
        *field = join(cursor, *field, tail);
    return CSV_ROW_WHOLE;
}

enum csv_row_outcome csv_row_parse(struct csv_row *row, struct slice text,
                                   const struct csv_syntax *syntax, struct arena *arena) {
    struct cursor cursor = {
        text.data, text.data + text.size, syntax->separator, syntax->quote, syntax->escape, arena,
        row};

    row->fields.count = row->extent = 0;
    row->inner_quote = NULL;
    if (syntax->comment.size && slice_starts_with(text, syntax->comment)) {
        row->size = simd_ended_line_size(text.data, text.size);
        return CSV_ROW_WHOLE;
    }

    for (; row->fields.count < CSV_ROW_MOST_FIELDS; cursor.at += cursor.separator.size) {
        struct slice field;

        while (UNLIKELY(syntax->is_spaced) && row->fields.count && *cursor.at == ' ')
            cursor.at++;
        if (*cursor.at == cursor.quote && cursor.quote) {
            enum csv_row_outcome outcome = take_quoted(&cursor, &field);
            if (outcome != CSV_ROW_WHOLE)
                return outcome;
        } else if (!take_unquoted(&cursor, &field)) {
            return CSV_ROW_OPEN;
        } else if (cursor.escape && memchr(field.data, cursor.escape, field.size)) {
            field = join(&cursor, (struct slice){0}, field);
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
                     "a quoted field is not closed: close its quote, or check sep= and skip=; give "
                     "quote=\"\" if quotes mean nothing in this file, or escape=\"\\\\\" if a "
                     "backslash escapes them");
}
