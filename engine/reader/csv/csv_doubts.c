#include "reader/csv/csv_doubts.h"

#include "reader/text/simd_lines.h"

static const char backslash[] =
    "a quote follows a backslash: give escape=\"\\\\\" if that escapes it, or else escape=\"\"";
static const char inner_quote[] =
    "text follows a closing quote, and the quotes were dropped; give quote=\"\" if they belong to "
    "the text, or quote='\"' if they do not";
static const char joined_rows[] =
    "quotes join lines that each look like a row: give quote=\"\" if quotes mean nothing in this "
    "file, or quote='\"' if this is one row";
static const char comment[] =
    "a line looks like a comment: give comment= its first characters, as in comment=\"#\", to skip "
    "such lines, or comment=\"\" to read them as rows";

static size_t count_fields(struct slice line, struct slice separator) {
    size_t count = 1;

    for (const char *at; (at = memmem(line.data, line.size, separator.data, separator.size));
         count++)
        line = slice_after(line, (size_t)(at - line.data) + separator.size);
    return count;
}

/* Whether there are several lines, which would make a table if quotes meant nothing. */
static bool is_table(struct slice text, size_t columns, struct slice separator) {
    size_t lines = 0;

    if (simd_ended_line_size(text.data, text.size) == text.size)
        return false;

    for (; text.size; text = slice_after(text, simd_ended_line_size(text.data, text.size))) {
        struct slice line = {text.data, simd_line_size(text.data, text.size)};
        size_t fields = count_fields(line, separator);

        if (!line.size)
            continue;
        if (fields < 2 || (columns && fields != columns))
            return false;
        columns = fields;
        lines++;
    }
    return lines > 1;
}

/* Where a backslash hid a quote from its writer, the fields after it are out of step. */
static bool has_escaped_quote(const struct csv_row *row, struct slice text, size_t columns) {
    if (row->inner_quote)
        return row->inner_quote[-1] == '\\';
    return columns && row->extent > columns && memmem(text.data, text.size, "\\\"", 2);
}

static struct csv_doubt about_quotes(const struct csv_row *row, struct slice text, size_t columns,
                                     struct slice separator) {
    if (has_escaped_quote(row, text, columns))
        return (struct csv_doubt){backslash, true};

    /* A value with a line end and a comma is common, but one with a line end and a tab is not. */
    if (is_table(text, columns, separator))
        return (struct csv_doubt){joined_rows, separator.data[0] == '\t'};
    return (struct csv_doubt){row->inner_quote ? inner_quote : NULL, false};
}

static struct csv_doubt about_comments(const struct csv_row *row, struct slice text,
                                       size_t columns) {
    static const char *const others[] = {"//", "-- ", "; ", "% "};
    bool misfit = columns && (row->fields.count < columns || row->extent > columns);

    if (text.data[0] == '#' && (misfit || text.data[1] == ' '))
        return (struct csv_doubt){comment, misfit};
    for (size_t i = 0; misfit && i < COUNT_OF(others); i++)
        if (slice_starts_with(text, slice_of(others[i])))
            return (struct csv_doubt){comment, true};
    return (struct csv_doubt){0};
}

struct csv_doubt csv_doubt_about(const struct csv_row *row, struct slice text, size_t columns,
                                 const struct csv_syntax *syntax,
                                 const struct source_options *options) {
    struct csv_doubt doubt = {0};

    if (!options->comment_given)
        doubt = about_comments(row, text, columns);
    if (!doubt.reason && !options->quoting_given)
        doubt = about_quotes(row, text, columns, syntax->separator);
    return doubt;
}
