#include "reader/csv/csv_dialect.h"

#include <inttypes.h>
#include <strings.h>

#include "reader/csv/csv_directives.h"
#include "reader/csv/csv_sniff.h"
#include "reader/text/simd_lines.h"

enum {
    /* How much text to sniff for want of CSV_SNIFF_ROWS rows, and for want of any at all. */
    USUAL_SAMPLE = 1 << 20,
    LARGEST_SAMPLE_MIB = 16
};

/* The usual one first, for a file that holds none of them. */
static const char *const separators[] = {",", "\t", ";", "|"};

static uint64_t count_lines(struct slice text) {
    uint64_t count = 0;

    for (size_t at = 0; at < text.size; count++)
        at += simd_ended_line_size(text.data + at, text.size - at);
    return count;
}

/* Excel reads a first line such as "sep=;" as naming the separator. */
static bool take_separator_line(struct csv_dialect *dialect, struct line_window *window,
                                struct error *error) {
    const size_t prefix = strlen("sep=");

    if (!line_window_extend(window, error))
        return false;

    struct slice rest = line_window_rest(window);
    if (simd_line_size(rest.data, rest.size) != prefix + 1 || rest.data[prefix] == '"' ||
        rest.data[prefix] <= '\0' || strncasecmp(rest.data, "sep=", prefix) != 0)
        return true;

    if (!dialect->separator)
        dialect->separator = slice_copy((struct slice){rest.data + prefix, 1});
    dialect->lines = 1;
    return true;
}

struct csv_syntax csv_dialect_syntax(const struct csv_dialect *dialect,
                                     const struct source_options *options) {
    return (struct csv_syntax){.separator = slice_of(dialect->separator ?: separators[0]),
                               .quote = options->quoting_given ? options->quote : '"',
                               .escape = options->escape,
                               .comment = dialect->has_directives ? slice_of("#")
                                                                  : buffer_slice(&options->comment),
                               .is_spaced = dialect->is_spaced};
}

/* Looks for a #Fields directive among the lines at the top that start with #. */
static bool take_directives(struct csv_dialect *dialect, struct line_window *window,
                            struct error *error) {
    size_t at = 0, directive = 0; /* from the position, which extending the window moves */
    uint64_t lines = 0;

    for (;; lines++) {
        if (at == line_window_rest(window).size && at < USUAL_SAMPLE &&
            !line_window_extend(window, error))
            return false;

        struct slice rest = slice_after(line_window_rest(window), at);
        struct slice line = {rest.data, simd_line_size(rest.data, rest.size)};
        if (!rest.size || (line.size && line.data[0] != '#'))
            break;

        if (!dialect->has_directives && csv_directive_names(line, &dialect->names)) {
            dialect->has_directives = true;
            dialect->header_line = dialect->lines + lines + 1;
            directive = at;
        }
        at += simd_ended_line_size(rest.data, rest.size);
    }

    if (dialect->has_directives && !dialect->separator) {
        struct slice names = slice_after(line_window_rest(window), directive);
        struct slice row = slice_after(line_window_rest(window), at);

        names.size = simd_line_size(names.data, names.size);
        row.size = simd_line_size(row.data, row.size);
        dialect->separator = string_copy(csv_directive_separator(names, row));
    }
    return true;
}

/* Sniffs the text with each separator that is possible. `tied` is set if two fit equally well. */
static void choose(const struct csv_dialect *dialect, struct slice text,
                   const struct source_options *options, struct csv_sniff *best,
                   const char **tied) {
    enum csv_sniff_goal goal = !options->header         ? CSV_SNIFF_NO_HEADER
                               : options->skip_plus_one ? CSV_SNIFF_HEADER_FIRST
                                                        : CSV_SNIFF_FIND_HEADER;
    struct csv_syntax syntax = csv_dialect_syntax(dialect, options);

    *tied = NULL;
    csv_sniff(best, text, syntax, goal);

    for (size_t i = 1; !dialect->separator && i < COUNT_OF(separators); i++) {
        struct csv_sniff sniff;

        if (!memchr(text.data, separators[i][0], text.size))
            continue;

        syntax.separator = slice_of(separators[i]);
        csv_sniff(&sniff, text, syntax, goal);
        int order = csv_sniff_compare(&sniff, best);
        if (order > 0) {
            *best = sniff;
            *tied = NULL;
        } else if (order == 0 && sniff.fitting) {
            *tied = separators[i];
        }
    }
}

static bool sniff_sample(const struct csv_dialect *dialect, struct line_window *window,
                         const struct source_options *options, struct csv_sniff *sniff,
                         struct error *error) {
    const char *tied;

    for (;;) {
        struct slice text = line_window_rest(window);

        choose(dialect, text, options, sniff, &tied);
        if (window->ended || sniff->rows == CSV_SNIFF_ROWS ||
            text.size >= (sniff->rows ? USUAL_SAMPLE : LARGEST_SAMPLE_MIB << 20))
            break;
        if (!line_window_extend(window, error)) {
            if (error->origin && sniff->outcome == CSV_ROW_WHOLE)
                error->origin += text.size; /* the rows so far were not at fault */
            return false;
        }
    }

    if (tied)
        return error_set(error, EIO,
                         "%s, line %" PRIu64 ": the separator could be '%s' or '%s'; say which "
                         "with sep=",
                         window->stream->name, dialect->lines + 1, sniff->syntax.separator.data,
                         tied);
    return true;
}

static void take_names(struct csv_dialect *dialect, struct slice header,
                       const struct csv_sniff *sniff) {
    struct csv_row row = {0};
    struct arena arena = {0};

    if (header.size)
        csv_row_parse(&row, header, &sniff->syntax, &arena);
    for (size_t i = 0; i < MIN(sniff->columns, row.fields.count); i++)
        wire_put_bytes(&dialect->names, row.fields.items[i]);
    csv_row_release(&row);
    arena_release(&arena);
}

static bool take_header(struct csv_dialect *dialect, struct line_window *window,
                        const struct csv_sniff *sniff, struct error *error) {
    struct slice text = line_window_rest(window);

    dialect->header_line =
        dialect->lines + count_lines((struct slice){text.data, sniff->start}) + 1;
    if (!sniff->rows && (sniff->outcome != CSV_ROW_WHOLE || !window->ended)) {
        if (sniff->outcome == CSV_ROW_WHOLE)
            error_format(error, EIO, "no header is within %d MiB; check skip=", LARGEST_SAMPLE_MIB);
        else
            csv_row_explain(sniff->outcome, error);
        error_append(error, "\n  in %s, line %" PRIu64, window->stream->name, dialect->header_line);
        return false;
    }

    if (sniff->may_be_title)
        return error_set(error, EIO,
                         "the header does not fit the rows, and the next row may be the real "
                         "header: give skip=%" PRIu64 " if so, and otherwise skip=%" PRIu64
                         "\n  in %s, line %" PRIu64,
                         dialect->header_line, dialect->header_line - 1, window->stream->name,
                         dialect->header_line);

    struct slice header = {text.data + sniff->start, sniff->size};
    take_names(dialect, header, sniff);
    if (sniff->rows && sniff->first < sniff->start)
        dialect->title_line =
            dialect->lines + count_lines((struct slice){text.data, sniff->first}) + 1;
    dialect->lines = dialect->header_line - 1 + count_lines(header);
    window->position += sniff->start + sniff->size;
    return true;
}

bool csv_dialect_find(struct csv_dialect *dialect, struct line_window *window,
                      const struct source_options *options, struct error *error) {
    struct csv_sniff sniff;

    csv_dialect_release(dialect);
    if (options->separator[0])
        dialect->separator = string_copy(options->separator);
    if (!take_separator_line(dialect, window, error))
        return false;

    if (options->skip_plus_one)
        dialect->lines = MAX(dialect->lines, options->skip_plus_one - 1);
    if (!line_window_skip_lines(window, dialect->lines, error) ||
        !take_directives(dialect, window, error))
        return false;
    if (dialect->has_directives) {
        dialect->width = CSV_ROW_MOST_FIELDS; /* its writers may end any row with a space */
        return true;
    }
    if (!sniff_sample(dialect, window, options, &sniff, error))
        return false;

    if (!dialect->separator)
        dialect->separator = slice_copy(sniff.syntax.separator);
    dialect->is_spaced = sniff.syntax.is_spaced;
    dialect->width = sniff.width;
    return !options->header || take_header(dialect, window, &sniff, error);
}

void csv_dialect_release(struct csv_dialect *dialect) {
    free(dialect->separator);
    buffer_release(&dialect->names);
    *dialect = (struct csv_dialect){0};
}

struct digest csv_dialect_digest(const struct csv_dialect *dialect, bool first_split) {
    struct digest digest = digest_of(buffer_slice(&dialect->names));

    digest = digest_join_text(digest, dialect->separator);
    digest = digest_join_number(digest, dialect->has_directives);
    digest = digest_join_number(digest_join_number(digest, dialect->is_spaced), dialect->width);
    digest = digest_join_number(digest, first_split ? dialect->title_line : 0);
    return digest_join_number(digest, first_split ? dialect->lines : 0);
}

void csv_dialect_put(const struct csv_dialect *dialect, struct buffer *out) {
    wire_put_text(out, dialect->separator);
    wire_put_bytes(out, buffer_slice(&dialect->names));
    wire_put_number(out, dialect->has_directives);
    wire_put_number(out, dialect->is_spaced);
    wire_put_number(out, dialect->width);
    wire_put_number(out, dialect->header_line);
    wire_put_number(out, dialect->title_line);
    wire_put_number(out, dialect->lines);
}

void csv_dialect_take(struct csv_dialect *dialect, struct wire *in) {
    dialect->separator = wire_text(in);
    dialect->names = wire_buffer(in);
    dialect->has_directives = wire_number(in);
    dialect->is_spaced = wire_number(in);
    dialect->width = wire_number(in);
    dialect->header_line = wire_number(in);
    dialect->title_line = wire_number(in);
    dialect->lines = wire_number(in);
}
