#include "reader/csv_dialect.h"

#include <inttypes.h>
#include <strings.h>

#include "reader/csv_sniff.h"
#include "reader/simd_lines.h"

enum {
    /* How much text to survey for want of SURVEY_ROWS rows, and for want of any at all. */
    USUAL_SURVEY = 1 << 20,
    LARGEST_SURVEY_MIB = 16
};

/* The usual one first, for a file that holds none of them. */
static const char *const separators[] = {",", "\t", ";", "|"};

static uint64_t count_lines(struct slice text) {
    uint64_t count = 0;

    for (size_t at = 0; at < text.size; count++) {
        at += scan_line_size(text.data + at, text.size - at);
        at += scan_line_end_size(text.data + at);
    }
    return count;
}

/* Excel reads a first line such as "sep=;" as naming the separator. */
static bool take_separator_line(struct layout *layout, struct window *window, struct error *error) {
    const size_t prefix = strlen("sep=");

    if (!window_extend(window, error))
        return false;

    struct slice rest = window_rest(window);
    if (scan_line_size(rest.data, rest.size) != prefix + 1 || rest.data[prefix] == '"' ||
        rest.data[prefix] <= '\0' || strncasecmp(rest.data, "sep=", prefix) != 0)
        return true;

    if (!layout->separator)
        layout->separator = slice_copy((struct slice){rest.data + prefix, 1});
    layout->lines = 1;
    return true;
}

/* Surveys the text with each separator that is possible. `rival` is set if two fit equally well. */
static void choose(const struct layout *layout, struct slice text,
                   const struct source_options *options, struct survey *best, const char **rival) {
    enum survey_goal goal = !options->header         ? SURVEY_NO_HEADER
                            : options->skip_plus_one ? SURVEY_HEADER_FIRST
                                                     : SURVEY_FIND_HEADER;

    *rival = NULL;
    survey_make(best, text, layout->separator ? layout->separator : separators[0], goal);

    for (size_t i = 1; !layout->separator && i < COUNT_OF(separators); i++) {
        struct survey survey;

        if (!memchr(text.data, separators[i][0], text.size))
            continue;

        survey_make(&survey, text, separators[i], goal);
        int order = survey_compare(&survey, best);
        if (order > 0) {
            *best = survey;
            *rival = NULL;
        } else if (order == 0 && survey.fitting) {
            *rival = separators[i];
        }
    }
}

static bool survey_enough(const struct layout *layout, struct window *window,
                          const struct source_options *options, struct survey *survey,
                          struct error *error) {
    const char *rival;

    for (;;) {
        struct slice text = window_rest(window);

        choose(layout, text, options, survey, &rival);
        if (window->ended || survey->rows == SURVEY_ROWS ||
            text.size >= (survey->rows ? USUAL_SURVEY : LARGEST_SURVEY_MIB << 20))
            break;
        if (!window_extend(window, error)) {
            if (error->origin && survey->outcome == ROW_WHOLE)
                error->origin += text.size; /* the rows so far were not at fault */
            return false;
        }
    }

    if (rival)
        return error_set(error, EIO,
                         "%s, line %" PRIu64 ": the separator could be '%s' or '%s'; say which "
                         "with sep=",
                         window->feed->name, layout->lines + 1, survey->separator, rival);
    return true;
}

static bool take_header(struct layout *layout, struct window *window, const struct survey *survey,
                        struct error *error) {
    struct slice text = window_rest(window);

    layout->header_line = layout->lines + count_lines((struct slice){text.data, survey->start}) + 1;
    if (!survey->rows && (survey->outcome != ROW_WHOLE || !window->ended)) {
        if (survey->outcome == ROW_WHOLE)
            error_format(error, EIO, "no header is within %d MiB; check skip=", LARGEST_SURVEY_MIB);
        else
            row_explain(survey->outcome, error);
        error_append(error, "\n  in %s, line %" PRIu64, window->feed->name, layout->header_line);
        return false;
    }

    buffer_append(&layout->header, text.data + survey->start, survey->size);
    layout->columns = survey->columns;
    layout->lines = layout->header_line - 1 + count_lines(buffer_slice(&layout->header));
    window->position += survey->start + survey->size;
    return true;
}

bool layout_find(struct layout *layout, struct window *window, const struct source_options *options,
                 struct error *error) {
    struct survey survey;

    layout_release(layout);
    if (options->separator[0])
        layout->separator = string_copy(options->separator);
    if (!take_separator_line(layout, window, error))
        return false;

    if (options->skip_plus_one)
        layout->lines = MAX(layout->lines, options->skip_plus_one - 1);
    if (!window_skip_lines(window, layout->lines, error) ||
        !survey_enough(layout, window, options, &survey, error))
        return false;

    if (!layout->separator)
        layout->separator = string_copy(survey.separator);
    return !options->header || take_header(layout, window, &survey, error);
}

void layout_release(struct layout *layout) {
    free(layout->separator);
    buffer_release(&layout->header);
    *layout = (struct layout){0};
}

void layout_put(const struct layout *layout, struct buffer *out) {
    wire_put_text(out, layout->separator);
    wire_put_bytes(out, buffer_slice(&layout->header));
    wire_put_number(out, layout->columns);
    wire_put_number(out, layout->header_line);
    wire_put_number(out, layout->lines);
}

void layout_take(struct layout *layout, struct wire *in) {
    layout->separator = wire_text(in);

    struct slice header = wire_bytes(in);
    buffer_append(&layout->header, header.data, header.size);
    layout->columns = wire_number(in);
    layout->header_line = wire_number(in);
    layout->lines = wire_number(in);
}
