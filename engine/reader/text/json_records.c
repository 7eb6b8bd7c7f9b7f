#include "reader/text/json_records.h"

#include "native/library/json.h"
#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"
#include "record/cpython.h"

/* What may come next. */
enum expected {
    EXPECT_VALUE,
    EXPECT_FIRST_ITEM,
    EXPECT_ITEM,
    EXPECT_COMMA,
    EXPECT_NOTHING /* after a fault, from which there is no telling where a record starts */
};

struct json_values {
    struct parser parser;
    enum expected expected;
};

enum extent {
    EXTENT_WHOLE,
    EXTENT_CUT_SHORT,
    EXTENT_BROKEN_STRING
};

/* Only Python can say that text is no JSON, since the native parser gives up on more than that. */
bool json_record_add_checked(struct parser *parser, struct value text, uint64_t origin,
                             struct error *error) {
    struct value fault = {.kind = VALUE_NONE};

    if (text.kind != VALUE_STR) {
        parser_explain_encoding(parser, error);
        return parser_reject(parser, value_slice(text), error);
    }
    if (is_bail(json_load(text, &parser->arena)) &&
        !cpython_call_named("rddfs.worker.json_records", "fault_in", &text, 1, &parser->arena,
                            &fault, error))
        return false;

    if (fault.kind == VALUE_NONE) {
        parser_add(parser, text, origin);
        return true;
    }
    error_format(error, EIO, "%.*s", (int)fault.size, fault.text);
    return parser_reject(parser, value_slice(text), error);
}

/* Moves `at` from an opening quote to the closing one. */
static inline enum extent pass_string(const char **at, const char *end) {
    for (const char *next = *at + 1; next < end; next += *next == '\\' ? 2 : 1) {
        if (*next == '\n')
            return EXTENT_BROKEN_STRING;
        if (*next == '"') {
            *at = next;
            return EXTENT_WHOLE;
        }
    }
    return EXTENT_CUT_SHORT;
}

/* Finds the end of the first value by its quotes and brackets alone. A NUL follows the text. */
static enum extent measure(struct slice text, bool is_last, size_t *size) {
    const char *end = text.data + text.size;
    size_t depth = 0;

    if (text.data[0] != '{' && text.data[0] != '[' && text.data[0] != '"') {
        *size = strcspn(text.data, " \t\r\n,:\"[]{}");
        return *size < text.size || is_last ? EXTENT_WHOLE : EXTENT_CUT_SHORT;
    }

    for (const char *at = text.data; at < end; at++) {
        enum extent string = *at == '"' ? pass_string(&at, end) : EXTENT_WHOLE;

        if (string != EXTENT_WHOLE)
            return string;
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        if (!depth) {
            *size = (size_t)(at + 1 - text.data);
            return EXTENT_WHOLE;
        }
    }
    return EXTENT_CUT_SHORT;
}

static bool give_up(struct json_values *values, const char *fault, struct error *error) {
    struct slice rest = line_window_rest(&values->parser.window);

    values->expected = EXPECT_NOTHING;
    rest.size = simd_line_size(rest.data, rest.size);
    error_format(error, EIO, "%s, so the JSON from here on cannot be read", fault);
    return parser_reject(&values->parser, rest, error);
}

/* Passes the brackets and commas of an array at the top, and says whether this was one. */
static bool pass_punctuation(struct json_values *values, char byte) {
    enum expected expected = values->expected;

    if (byte == '[' && expected == EXPECT_VALUE)
        values->expected = EXPECT_FIRST_ITEM;
    else if (byte == ']' && (expected == EXPECT_FIRST_ITEM || expected == EXPECT_COMMA))
        values->expected = EXPECT_VALUE;
    else if (byte == ',' && expected == EXPECT_COMMA)
        values->expected = EXPECT_ITEM;
    else
        return false;

    values->parser.window.position++;
    return true;
}

static bool add_value(struct json_values *values, struct slice text, struct error *error) {
    struct parser *parser = &values->parser;
    bool ascii = simd_ascii_size(text.data, text.size) == text.size;
    struct value value = value_str(text.data, text.size, ascii ? VALUE_ASCII : 0);

    if (!ascii && utf8_valid_size(text) < text.size)
        value.kind = VALUE_BYTES;
    if (!json_record_add(parser, value, line_window_origin(&parser->window), error))
        return false;

    parser->window.position += text.size;
    if (values->expected != EXPECT_VALUE)
        values->expected = EXPECT_COMMA;
    return true;
}

/* Takes what comes next in the window, or sets `starved` if that is not all there. */
static bool take(struct json_values *values, bool *starved, struct error *error) {
    struct line_window *window = &values->parser.window;
    size_t size = 0;

    window->position += values->expected == EXPECT_NOTHING
                            ? window->limit - window->position
                            : strspn(line_window_rest(window).data, " \t\r\n");

    struct slice rest = line_window_rest(window);
    if (!rest.size) {
        *starved = true;
        return !window->ended || values->expected == EXPECT_VALUE ||
               values->expected == EXPECT_NOTHING ||
               give_up(values, "an array is not closed", error);
    }
    if (pass_punctuation(values, rest.data[0]))
        return true;
    if (values->expected == EXPECT_COMMA)
        return give_up(values, "a comma is missing", error);

    enum extent extent = measure(rest, window->ended, &size);
    if (extent == EXTENT_WHOLE)
        return size ? add_value(values, (struct slice){rest.data, size}, error)
                    : give_up(values, "a value is missing", error);
    if (extent == EXTENT_BROKEN_STRING || window->ended)
        return give_up(values, "a string or a bracket is not closed", error);
    *starved = true;
    return true;
}

static bool fill(struct parser *parser, struct error *error) {
    struct json_values *values = (struct json_values *)parser;

    while (parser->count < BATCH_RECORDS) {
        bool starved = false;

        if (!take(values, &starved, error))
            return false;
        if (starved && (parser->count || parser->window.ended))
            break;
        if (starved && !line_window_extend_bytes(&parser->window, error))
            return false;
    }
    return true;
}

struct parser *json_values_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof(struct json_values), split, stream);

    buffer_string(&parser->window.bytes);
    parser->fill = fill;
    return parser;
}
