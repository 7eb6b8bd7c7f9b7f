/* The rarer work on text: tabs, the escapes of HTML and of patterns, and a shell's words. */
#include "native/vm/primitive.h"

#include "native/library/answers.h"
#include "native/types/cell.h"
#include "native/types/text.h"
#include "native/types/text_index.h"

static struct value is_identifier(const struct call *call) {
    struct value text = call->arguments[0];
    bool valid = text.size && !is_ascii_digit(*text.text);

    for (size_t at = 0; at < text.size && valid; at++)
        valid =
            is_ascii_letter(text.text[at]) || is_ascii_digit(text.text[at]) || text.text[at] == '_';
    return text_is_ascii(text) ? value_bool(valid) : BAIL;
}

static struct value expand_tabs(const struct call *call) {
    struct value text = call->arguments[0];
    int64_t width = call->arguments[1].integer;
    struct writer out = {.arena = call->arena};

    if (width < 1 || width > RECORD_MEMORY || !writer_grow(&out, text.size))
        return BAIL;
    for (size_t at = 0; at < text.size;) {
        size_t end = at + find_byte(text.text + at, text.size - at, '\t');

        writer_put(&out, value_slice(value_part(text, at, end)));
        if (end == text.size)
            break;

        size_t column = 0; /* a tab before it has left a whole number of widths */
        for (; at < end; at++)
            column = text.text[at] == '\n' || text.text[at] == '\r'
                         ? 0
                         : column + !utf8_continues(text.text[at]);
        writer_repeat(&out, slice_of(" "), (size_t)width - column % (size_t)width);
        at++;
    }
    return writer_finish(&out);
}

/* How much of a text that starts with & could belong to that character reference. */
static size_t measure_reference(struct value text) {
    static const char ENDS[] = ";\t\n\f <&";
    size_t end = 1;

    while (end < text.size && !memchr(ENDS, text.text[end], sizeof ENDS - 1))
        end++;
    return end + (end < text.size && text.text[end] == ';');
}

static struct value unescape_html(const struct call *call) {
    static struct answers references = {.module = "html", .function = "unescape"};
    struct value rest = call->arguments[0];
    struct writer out = {.arena = call->arena};

    for (const char *found; (found = memchr(rest.text, '&', rest.size));) {
        size_t start = (size_t)(found - rest.text);
        size_t end = start + measure_reference(value_part(rest, start, rest.size));
        struct value meaning = answers_get(&references, value_part(rest, start, end), call->arena);

        if (is_bail(meaning))
            return BAIL;
        writer_put(&out, (struct slice){rest.text, start});
        writer_put(&out, value_slice(meaning));
        rest = value_part(rest, end, rest.size);
    }
    if (rest.size == call->arguments[0].size)
        return rest;
    writer_put(&out, value_slice(rest));
    return writer_finish(&out);
}

/* re.escape() */
static struct value escape_pattern(const struct call *call) {
    static const char SPECIAL[] = "\t\n\v\f\r #$&()*+-.?[\\]^{|}~";
    struct value text = call->arguments[0];

    if (text.size > RECORD_MEMORY)
        return BAIL;

    char *start = arena_allocate(call->arena, 2 * (size_t)text.size), *end = start;
    for (size_t at = 0; at < text.size; at++) {
        if (!is_ascii_letter(text.text[at]) && memchr(SPECIAL, text.text[at], sizeof SPECIAL - 1))
            *end++ = '\\';
        *end++ = text.text[at];
    }
    return value_str(start, (size_t)(end - start), text.flags);
}

static bool parts_words(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Copies the word at *offset without its quotes and escapes. NULL if one is left open. */
static char *copy_word(struct value text, size_t *offset, char *out) {
    char quote = '\0';
    size_t at = *offset;

    for (; at < text.size && (quote || !parts_words(text.text[at])); at++) {
        char byte = text.text[at];

        if (quote ? byte == quote : byte == '"' || byte == '\'') {
            quote = (char)(quote ^ byte);
        } else if (byte != '\\' || quote == '\'') {
            *out++ = byte;
        } else if (++at < text.size) {
            if (quote && text.text[at] != '"' && text.text[at] != '\\')
                *out++ = '\\';
            *out++ = text.text[at];
        } else {
            return NULL;
        }
    }
    *offset = at;
    return quote ? NULL : out;
}

/* shlex.split() */
static struct value split_as_shell(const struct call *call) {
    struct value text = call->arguments[0];
    struct value words = cell_list(NULL, 0, call->arena);
    char *start = arena_allocate(call->arena, text.size);

    for (size_t at = 0; at < text.size; at++) {
        if (parts_words(text.text[at]))
            continue;

        char *end = copy_word(text, &at, start);
        if (!end)
            return RAISE(VALUE_ERROR);
        if (!cell_append(cell_of(words), value_str(start, (size_t)(end - start), text.flags)))
            return BAIL;
        start = end;
    }
    return words;
}

const struct primitive text_tool_primitives[] = {
    {"regex_escape", "s", escape_pattern, 0}, {"isidentifier", "s", is_identifier, 0},
    {"expandtabs", "si", expand_tabs, 0},     {"html_unescape", "s", unescape_html, 0},
    {"shell_split", "s", split_as_shell, 0},  {0},
};
