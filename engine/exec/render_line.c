#include "exec/render_line.h"

#include "exec/render_escapes.h"
#include "exec/render_json.h"
#include "format/number.h"
#include "native/types/repr.h"
#include "record/cpython.h"

enum {
    PAST_LINE_BREAKS = '\r' + 1 /* tab, LF and CR are below this, with a few harmless bytes */
};

static void put_escaped(struct buffer *out, struct slice text) {
    static const char letters[] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'};

    for (;;) {
        size_t plain = scan_special(text, PAST_LINE_BREAKS, '\\', '\\');

        buffer_append(out, text.data, plain);
        if (plain == text.size)
            return;

        char special = text.data[plain], letter = letters[(unsigned char)special];
        if (letter)
            buffer_append(out, (char[]){'\\', letter}, 2);
        else
            buffer_append_byte(out, special);
        text = slice_after(text, plain + 1);
    }
}

static void put_with_quotes_doubled(struct buffer *out, struct slice text) {
    for (const char *quote; (quote = memchr(text.data, '"', text.size));) {
        size_t through = (size_t)(quote - text.data) + 1;

        buffer_append(out, text.data, through);
        buffer_append_byte(out, '"');
        text = slice_after(text, through);
    }
    buffer_append(out, text.data, text.size);
}

static bool needs_quotes(struct slice text, char separator) {
    for (size_t at;
         (at = scan_special(text, PAST_LINE_BREAKS, (uint8_t)separator, '"')) < text.size;) {
        char special = text.data[at];

        if (special == separator || special == '"' || special == '\n' || special == '\r')
            return true;
        text = slice_after(text, at + 1);
    }
    return false;
}

/* A negative number is left alone: a spreadsheet reads it as the number that it is. */
static bool looks_like_formula(struct slice text) {
    static const char starts[] = {'=', '+', '-', '@', '\t', '\r'};
    double number;

    return text.size && memchr(starts, text.data[0], sizeof starts) &&
           !(text.data[0] == '-' && number_parse_float(text, &number));
}

static void put_csv(struct buffer *out, struct slice text, char separator, bool guarded) {
    bool quoted = needs_quotes(text, separator);

    if (quoted)
        buffer_append_byte(out, '"');
    if (guarded && looks_like_formula(text))
        buffer_append_byte(out, '\'');
    if (quoted) {
        put_with_quotes_doubled(out, text);
        buffer_append_byte(out, '"');
    } else {
        buffer_append(out, text.data, text.size);
    }
}

static void begin_field(struct line_writer *line, bool blank) {
    if (line->fields++)
        buffer_append_byte(line->out, line->separator);
    line->blank = blank;
}

void line_put_text(struct line_writer *line, struct slice text) {
    begin_field(line, text.size == 0);
    if (line->format == RENDER_TEXT)
        put_escaped(line->out, text);
    else
        put_csv(line->out, text, line->separator, line->format == RENDER_EXCEL_CSV);
}

/* Writes a piece of a large field. CSV quotes it, as it cannot see what is to come. */
static bool flush_json(void *context, struct error *error) {
    struct line_writer *line = context;

    if (!line->json_begun) {
        begin_field(line, false);
        if (line->format != RENDER_TEXT)
            buffer_append_byte(line->out, '"');
        line->json_begun = true;
    }

    if (line->format == RENDER_TEXT)
        put_escaped(line->out, buffer_slice(&line->json));
    else
        put_with_quotes_doubled(line->out, buffer_slice(&line->json));
    line->json.size = 0;
    return render_output_commit(line->output, error);
}

static bool put_json(struct line_writer *line, struct value value, struct error *error) {
    struct json_writer writer = {&line->json, line->arena, flush_json, line};

    line->json.size = 0;
    line->json_begun = false;
    if (!render_json(&writer, value, error))
        return false;

    if (!line->json_begun) {
        line_put_text(line, buffer_slice(&line->json));
        return true;
    }
    if (!flush_json(line, error))
        return false;
    if (line->format != RENDER_TEXT)
        buffer_append_byte(line->out, '"');
    return true;
}

bool line_put_cell(struct line_writer *line, struct value value, struct error *error) {
    switch (value.kind) {
    case VALUE_NONE:
        begin_field(line, true);
        return true;
    case VALUE_BOOL:
        begin_field(line, false);
        buffer_append(line->out, value.integer ? "True" : "False", value.integer ? 4 : 5);
        return true;
    case VALUE_INT:
    case VALUE_FLOAT:
        begin_field(line, false);
        render_number(line->out, value);
        return true;
    case CASE_PACKED:
        line_put_text(line, value_slice(repr_scalar_str(value, line->arena)));
        return true;
    case VALUE_STR:
    case VALUE_BYTES:
        line_put_text(line, value_slice(value));
        return true;
    case VALUE_OBJECT:
    case VALUE_PICKLED:
        if (!cpython_unbox(&value, line->arena, error))
            return false;
        if (value.kind != VALUE_OBJECT)
            return line_put_cell(line, value, error);
        /* fallthrough */
    default:
        if (!render_is_foreign(value) || value_is_tuple(value))
            return put_json(line, value, error);
        return render_in_python(line->format == RENDER_TEXT ? "as_cell" : "as_csv_cell", value,
                                line->arena, &value, error) &&
               line_put_cell(line, value, error);
    }
}

bool line_put_item(struct line_writer *line, struct value item, struct error *error) {
    bool flattened = false;

    if (UNLIKELY(item.kind == VALUE_OBJECT || item.kind == VALUE_PICKLED)) {
        if (!cpython_unbox(&item, line->arena, error))
            return false;
        flattened = item.kind == VALUE_OBJECT;
        if (flattened && !render_in_python("as_fields", item, line->arena, &item, error))
            return false;
    }
    if (!value_is_tuple(item))
        return line_put_cell(line, item, error);

    for (size_t i = 0; i < item.size; i++)
        if (!(flattened ? line_put_cell : line_put_item)(line, item.items[i], error))
            return false;
    return true;
}

void line_end(struct line_writer *line) {
    /* Otherwise a CSV reader would see a row without fields. */
    if (line->fields == 1 && line->blank && line->format != RENDER_TEXT)
        buffer_append(line->out, "\"\"", 2);
    buffer_append_byte(line->out, '\n');
    line->fields = 0;
}
