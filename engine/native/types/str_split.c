/* Cuts text into lists and tuples of views. */
#include "native/types/str_split.h"

#include "native/types/text.h"
#include "native/types/utf8.h"

enum {
    LONGEST_CSV_LINE = 128 << 10, /* the csv module's own limit for a field */
    LONGEST_UNCOUNTED = 256 /* up to this size, room for the worst case is cheaper than counting */
};

enum direction {
    FORWARD,
    BACKWARD
};

struct value split_build(struct cell *cell) {
    struct value text = cell->content;
    size_t room = text.size <= LONGEST_UNCOUNTED ? text.size + 1 : split_length(cell);

    ASSERT(cell->state == CELL_FIELDS || cell->state == CELL_WORDS);
    if (room > MOST_ITEMS)
        return BAIL;

    struct value *items = items_new(room, cell->arena);
    size_t count = cell->state == CELL_FIELDS ? simd_text.fields(text, cell->separator, items)
                                              : simd_text.words(text, items);
    struct value list = value_items(VALUE_LIST, items, count);

    ASSERT(count <= room);
    items_trim(items, count, cell->arena);
    value_store(&cell->content, list);
    cell->state = CELL_LIST;
    return list;
}

static bool has_wide_space(struct value text) {
    if (text.flags & VALUE_ASCII)
        return false;
    for (size_t at = utf8_skip_ascii(text, 0); at < text.size; at = utf8_skip_ascii(text, at))
        if (utf8_is_space(utf8_take(text.text, &at)))
            return true;
    return false;
}

/* Takes the first or last word off text that has no space at that end. */
static struct value take_word(struct value *text, enum direction direction) {
    struct value whole = *text;
    size_t edge = direction == FORWARD ? 0 : whole.size;

    while (direction == FORWARD && edge < whole.size && whole.text[edge] > ' ')
        edge++; /* ASCII, since char is signed */
    while (edge != (direction == FORWARD ? whole.size : 0)) {
        size_t start = direction == FORWARD ? edge : utf8_previous(whole.text, edge);
        size_t end = start;

        if (utf8_is_space(utf8_take(whole.text, &end)))
            break;
        edge = direction == FORWARD ? end : start;
    }

    struct value before = value_part(whole, 0, edge);
    struct value after = value_part(whole, edge, whole.size);
    *text = direction == FORWARD ? after : before;
    return direction == FORWARD ? before : after;
}

static bool cut_words(struct cell *list, struct value text, uint64_t most,
                      enum direction direction) {
    for (;; most--) {
        text = text_strip(text, NONE, direction == FORWARD ? SIDE_LEFT : SIDE_RIGHT);
        if (text.size == 0 || most == 0)
            return text.size == 0 || cell_append(list, text);
        if (!cell_append(list, take_word(&text, direction)))
            return false;
    }
}

static int64_t find(struct value text, struct value separator, enum direction direction) {
    return direction == FORWARD ? simd_find(text, separator) : text_find_last(text, separator);
}

static bool cut_fields(struct cell *list, struct value text, struct value separator, uint64_t most,
                       enum direction direction) {
    for (int64_t found; most && (found = find(text, separator, direction)) >= 0; most--) {
        struct value before = value_part(text, 0, (size_t)found);
        struct value after = value_part(text, (size_t)found + separator.size, text.size);

        if (!cell_append(list, direction == FORWARD ? before : after))
            return false;
        text = direction == FORWARD ? after : before;
    }
    return cell_append(list, text);
}

/* A negative `most` becomes more cuts than any text has. */
static struct value cut(struct value text, struct value separator, int64_t most,
                        enum direction direction, struct arena *arena) {
    struct value result = cell_list(NULL, 0, arena);
    struct cell *list = cell_of(result);

    if (separator.kind == VALUE_NONE
            ? !cut_words(list, text, (uint64_t)most, direction)
            : !separator.size || !cut_fields(list, text, separator, (uint64_t)most, direction))
        return BAIL;
    if (direction == BACKWARD)
        items_reverse(list->content.items, list->content.size);
    return result;
}

struct value split_text(struct value text, struct value separator, int64_t most,
                        struct arena *arena) {
    if (most < 0 && separator.kind == VALUE_NONE && !has_wide_space(text))
        return cell_new(CELL_WORDS, text, arena);
    if (most < 0 && separator.kind == VALUE_STR && separator.size == 1)
        return split_fields(text, *separator.text, arena);
    return cut(text, separator, most, FORWARD, arena);
}

static struct value split(const struct call *call) {
    const struct value *given = call->arguments;

    if (call->variant == FORWARD)
        return split_text(given[0], given[1], given[2].integer, call->arena);
    return cut(given[0], given[1], given[2].integer, BACKWARD, call->arena);
}

static struct value partition(const struct call *call) {
    struct value text = call->arguments[0];
    struct value separator = call->arguments[1];
    struct value parts = value_sequence(VALUE_TUPLE, 3, call->arena);
    int64_t found = find(text, separator, call->variant);
    size_t missing = call->variant == FORWARD ? text.size : 0;
    size_t start = found < 0 ? missing : (size_t)found;
    size_t end = found < 0 ? missing : start + separator.size;

    value_store(&parts.items[0], value_part(text, 0, start));
    value_store(&parts.items[1], value_part(text, start, end));
    value_store(&parts.items[2], value_part(text, end, text.size));
    return separator.size ? parts : BAIL;
}

static bool ends_line(uint32_t code) {
    return (code >= '\n' && code <= '\r') || (code >= 0x1c && code <= 0x1e) || code == 0x85 ||
           code == 0x2028 || code == 0x2029;
}

/* The offset of the next byte that may start such a character, or else the size. */
static size_t skip_within_line(struct value text, size_t at) {
    for (; at < text.size; at += sizeof(sixteen)) {
        sixteen bytes = sixteen_at(text.text + at);
        unsigned found = sixteen_mask((sixteen)((bytes < ' ') | ((bytes | 0x20) == 0xe2)));

        if (found)
            return MIN(at + (size_t)__builtin_ctz(found), text.size);
    }
    return text.size;
}

static struct value split_lines(const struct call *call) {
    struct value text = call->arguments[0];
    bool keep_ends = call->arguments[1].integer;
    struct value lines = cell_list(NULL, 0, call->arena);
    size_t start = 0;

    for (size_t at = 0; (at = skip_within_line(text, at)) < text.size;) {
        size_t end = at;
        uint32_t code = utf8_take(text.text, &at);

        if (!ends_line(code))
            continue;
        if (code == '\r' && at < text.size && text.text[at] == '\n')
            at++;
        if (!cell_append(cell_of(lines), value_part(text, start, keep_ends ? at : end)))
            return BAIL;
        start = at;
    }
    if (start < text.size && !cell_append(cell_of(lines), value_part(text, start, text.size)))
        return BAIL;
    return lines;
}

/* Takes a field that starts with a quote off the text. BAIL if it runs on into the next line. */
static struct value take_quoted(struct value *text, struct arena *arena) {
    struct writer out = {.arena = arena};

    for (bool is_first = true;; is_first = false) {
        size_t end = 1 + find_byte(text->text + 1, text->size - 1, '"');
        struct value piece = value_part(*text, 1, end);

        if (end == text->size)
            return BAIL;
        *text = value_part(*text, end + 1, text->size);

        bool is_last = text->size == 0 || *text->text != '"';
        if (is_first && is_last)
            return piece;
        writer_put(&out, (struct slice){piece.text, piece.size + !is_last});
        if (is_last)
            return writer_finish(&out);
    }
}

HOT bool has_byte(struct value text, char byte) {
    return find_byte(text.text, text.size, byte) < text.size;
}

/*
 * The row that csv.reader() makes of one whole line, given a delimiter of one byte. It is apart
 * from reader/csv/csv_row.c because it answers to the csv module and not to csvFile: its text has
 * no line end to stop at, its fields are cut lazily, and for any oddity it fails, for Python to do.
 */
static struct value csv_row(const struct call *call) {
    struct value text = call->arguments[0];
    struct value delimiter = call->arguments[1];

    if (text.size > LONGEST_CSV_LINE || has_byte(text, '\n') || has_byte(text, '\r'))
        return BAIL;
    if (text.size && !has_byte(text, '"'))
        return split_fields(text, *delimiter.text, call->arena);

    struct value row = cell_list(NULL, 0, call->arena);
    for (bool more = text.size; more;) {
        bool quoted = text.size && *text.text == '"';
        struct value inside = quoted ? take_quoted(&text, call->arena) : NONE;
        struct value bare = value_part(text, 0, find_byte(text.text, text.size, *delimiter.text));

        if (is_bail(inside) || (quoted && bare.size) ||
            !cell_append(cell_of(row), quoted ? inside : bare))
            return BAIL;
        more = bare.size < text.size;
        text = value_part(text, bare.size + more, text.size);
    }
    return row;
}

const struct primitive split_primitives[] = {
    {"csv_row", "ss", csv_row, 0},
    {"split", "sSi", split, FORWARD},
    {"rsplit", "sSi", split, BACKWARD},
    {"partition", "ss", partition, FORWARD},
    {"rpartition", "ss", partition, BACKWARD},
    {"splitlines", "si", split_lines, 0},
    {0},
};
