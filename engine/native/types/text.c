/* Searches, trims, joins and pads text. Python counts in characters, and values hold bytes. */
#include "native/types/text.h"

#include "native/types/cursor.h"
#include "native/types/mapping.h"
#include "native/types/simd_text.h"
#include "native/types/text_index.h"
#include "native/types/utf8.h"

enum {
    LEAST_WRITER_CAPACITY = 128,
    LEAST_GROWING = 1024, /* bytes of a text that is given room to grow */
    MOST_GROWING = 8,     /* such texts at a time */
    LONGEST_GROWING = 1 << 30,
    LAST_CHARACTER = 0x10ffff
};

bool writer_grow(struct writer *writer, size_t extra) {
    writer->failed |= extra > RECORD_MEMORY - MIN(writer->size, RECORD_MEMORY);
    if (writer->failed)
        return false;

    size_t capacity = MAX(MAX(writer->size + extra, 2 * writer->size), LEAST_WRITER_CAPACITY);
    char *text = arena_allocate(writer->arena, capacity);

    if (writer->size)
        memcpy(text, writer->text, writer->size);
    writer->text = text;
    writer->capacity = capacity;
    return true;
}

void writer_repeat(struct writer *writer, struct slice piece, size_t times) {
    writer->failed |= piece.size && times > RECORD_MEMORY / piece.size;

    size_t size = piece.size * times;
    if (writer->failed || !size ||
        (writer->capacity - writer->size < size && !writer_grow(writer, size)))
        return;

    char *start = memcpy(writer->text + writer->size, piece.data, piece.size);
    for (size_t done = piece.size; done < size; done *= 2)
        memcpy(start + done, start, MIN(done, size - done));
    writer->size += size;
}

void writer_put_character(struct writer *writer, uint32_t code) {
    char bytes[UTF8_MOST_BYTES];

    writer_put(writer, (struct slice){bytes, utf8_put(code, bytes)});
}

struct value writer_finish(struct writer *writer) {
    if (writer->failed)
        return BAIL;
    return value_str(writer->text ? writer->text : arena_allocate(writer->arena, 0), writer->size,
                     0);
}

static bool is_stripped(struct value text, size_t start, struct value characters) {
    size_t end = start;
    uint32_t code = utf8_take(text.text, &end);

    if (characters.kind == VALUE_NONE)
        return utf8_is_space(code);
    return simd_find(characters, value_part(text, start, end)) >= 0;
}

struct value text_strip(struct value text, struct value characters, enum side sides) {
    size_t start = 0;
    size_t end = text.size;

    while ((sides & SIDE_LEFT) && start < end && is_stripped(text, start, characters))
        start += utf8_width(text.text[start]);
    while ((sides & SIDE_RIGHT) && start < end &&
           is_stripped(text, utf8_previous(text.text, end), characters))
        end = utf8_previous(text.text, end);
    return value_part(text, start, end);
}

static struct value strip(const struct call *call) {
    return text_strip(call->arguments[0], call->arguments[1], call->variant);
}

int64_t text_find_last(struct value text, struct value needle) {
    int64_t at = (int64_t)text.size - needle.size;

    if (needle.size == 1) {
        const char *found = memrchr(text.text, *needle.text, text.size);

        return found ? found - text.text : -1;
    }
    while (at >= 0 && !bytes_equal(text.text + at, needle.text, needle.size))
        at--;
    return MAX(at, -1);
}

static bool has_affix(struct value text, struct value affix, enum side side) {
    return affix.size <= text.size &&
           bytes_equal(text.text + (side == SIDE_LEFT ? 0 : text.size - affix.size), affix.text,
                       affix.size);
}

enum answer text_has_affix(struct value text, struct value affix, enum side side) {
    const struct value *choices = affix.kind == VALUE_TUPLE ? affix.items : &affix;
    size_t count = affix.kind == VALUE_TUPLE ? affix.size : 1;

    if (text.kind != VALUE_STR)
        return ANSWER_BAIL;
    for (size_t i = 0; i < count; i++) {
        if (choices[i].kind != VALUE_STR)
            return ANSWER_BAIL;
        if (has_affix(text, choices[i], side))
            return ANSWER_YES;
    }
    return ANSWER_NO;
}

static struct value ends_with(const struct call *call) {
    return value_answer(text_has_affix(call->arguments[0], call->arguments[1], SIDE_RIGHT));
}

static struct value remove_affix(const struct call *call) {
    struct value text = call->arguments[0];
    struct value affix = call->arguments[1];

    if (!has_affix(text, affix, call->variant))
        return text;
    return call->variant == SIDE_LEFT ? value_part(text, affix.size, text.size)
                                      : value_part(text, 0, text.size - affix.size);
}

/* Narrows the text to a search's start and end. False if nothing can be found, not even "". */
static bool narrow(struct value *text, struct value from, struct value to) {
    if (from.kind == VALUE_NONE && to.kind == VALUE_NONE)
        return true;

    int64_t length = (int64_t)text_length(*text);
    int64_t start = from.kind == VALUE_NONE ? 0 : from.integer;
    int64_t end = to.kind == VALUE_NONE ? length : to.integer;

    start = start < 0 ? MAX(start + length, 0) : start;
    end = end < 0 ? MAX(end + length, 0) : MIN(end, length);
    if (start > end)
        return false;
    *text = value_part(*text, text_offset(*text, (size_t)start), text_offset(*text, (size_t)end));
    return true;
}

/* startswith(affix, start, end), or endswith() */
static struct value has_affix_within(const struct call *call) {
    struct value text = call->arguments[0];

    if (!narrow(&text, call->arguments[2], call->arguments[3]))
        return call->arguments[1].kind == VALUE_STR ? value_bool(false) : BAIL;
    return value_answer(text_has_affix(text, call->arguments[1], call->variant));
}

static struct value find(const struct call *call) {
    struct value text = call->arguments[0];
    struct value needle = call->arguments[1];

    if (!narrow(&text, call->arguments[2], call->arguments[3]))
        return value_int(-1);

    int64_t at =
        call->variant == SIDE_LEFT ? simd_find(text, needle) : text_find_last(text, needle);
    if (at < 0)
        return value_int(-1);

    struct value whole = call->arguments[0];
    return value_int(
        (int64_t)text_length(value_part(whole, 0, (size_t)(text.text + at - whole.text))));
}

static struct value find_surely(const struct call *call) {
    struct value found = find(call);

    return found.integer < 0 ? BAIL : found;
}

int64_t text_count(struct value text, struct value needle) {
    int64_t count = 0;

    if (needle.size <= 1)
        return needle.size ? (int64_t)simd_text.count_fields(text, *needle.text) - 1
                           : (int64_t)text_length(text) + 1;
    for (int64_t at; (at = simd_find(text, needle)) >= 0; count++)
        text = value_part(text, (size_t)at + needle.size, text.size);
    return count;
}

static struct value count_within(const struct call *call) {
    struct value text = call->arguments[0];

    if (!narrow(&text, call->arguments[2], call->arguments[3]))
        return value_int(0);
    return value_int(text_count(text, call->arguments[1]));
}

static struct value replace(const struct call *call) {
    struct value text = call->arguments[0];
    struct value old = call->arguments[1];
    uint64_t most = (uint64_t)call->arguments[3].integer;
    struct writer out = {.arena = call->arena};
    struct value rest = text;

    if (old.size == 0)
        return BAIL;
    for (int64_t at; most && (at = simd_find(rest, old)) >= 0; most--) {
        writer_put(&out, (struct slice){rest.text, (size_t)at});
        writer_put(&out, value_slice(call->arguments[2]));
        rest = value_part(rest, (size_t)at + old.size, rest.size);
    }
    if (rest.size == text.size)
        return text;
    writer_put(&out, value_slice(rest));

    struct value result = writer_finish(&out);
    result.flags = text.flags & call->arguments[2].flags;
    return result;
}

HOT struct value join_parts(struct value separator, const struct value *parts, size_t count,
                            struct arena *arena) {
    size_t size = count ? (count - 1) * separator.size : 0;
    uint16_t flags = separator.flags;

    for (size_t i = 0; i < count; i++) {
        if (parts[i].kind != VALUE_STR)
            return BAIL;
        size += parts[i].size;
        flags &= parts[i].flags;
    }
    if (count && size == parts[0].size)
        return parts[0];
    if (size > RECORD_MEMORY)
        return BAIL;

    char *text = arena_allocate(arena, size + COPY_SLACK);
    char *end = text;
    for (size_t i = 0; i < count; i++) {
        if (i && separator.size)
            end = bytes_copy(end, separator.text, separator.size);
        end = bytes_copy(end, parts[i].text, parts[i].size);
    }
    return value_str(text, size, flags);
}

struct value text_concatenate(const struct value *parts, size_t count, struct arena *arena) {
    return join_parts(value_str("", 0, VALUE_ASCII), parts, count, arena);
}

/* The unused bytes that follow a long text, until their arena is reset. */
struct room {
    struct arena *arena;
    char *start, *end;
    size_t used; /* when, the last time */
};

static void forget_room(void *room) {
    *(struct room *)room = (struct room){0};
}

/* Room for `extra` more bytes after the text, which is moved if it has none. */
static struct room *room_after(struct value *text, size_t extra, struct arena *arena) {
    static _Thread_local struct room rooms[MOST_GROWING];
    static _Thread_local size_t uses;
    struct room *idlest = rooms;

    for (struct room *room = rooms; room < rooms + MOST_GROWING; room++) {
        if (room->arena == arena && room->start == text->text + text->size &&
            extra <= (size_t)(room->end - room->start)) {
            room->used = ++uses;
            return room;
        }
        idlest = room->used < idlest->used ? room : idlest;
    }

    size_t size = text->size + extra + text->size / 2;
    char *copy = arena_allocate(arena, size);

    text->text = memcpy(copy, text->text, text->size);
    *idlest = (struct room){arena, copy + text->size, copy + size, ++uses};
    arena_defer(arena, forget_room, idlest);
    return idlest;
}

struct value text_add(struct value a, struct value b, struct arena *arena) {
    if (a.size < LEAST_GROWING || b.kind != VALUE_STR || b.size == 0 ||
        (size_t)a.size + b.size > LONGEST_GROWING)
        return text_concatenate((struct value[]){a, b}, 2, arena);

    struct room *room = room_after(&a, b.size, arena);
    memcpy(room->start, b.text, b.size);
    room->start += b.size;
    return value_str(a.text, (size_t)a.size + b.size, a.flags & b.flags & VALUE_ASCII);
}

static struct value concatenate(const struct call *call) {
    return text_concatenate(call->arguments, call->count, call->arena);
}

static struct value join(const struct call *call) {
    struct value parts = cursor_collect(call->arguments[1], call->arena);

    return is_bail(parts) ? BAIL
                          : join_parts(call->arguments[0], parts.items, parts.size, call->arena);
}

static size_t shortfall(struct value text, int64_t width) {
    int64_t length = (int64_t)text_length(text);

    return width > length ? (size_t)(width - length) : 0;
}

/* The variant is the side that is padded. */
static struct value pad(const struct call *call) {
    struct value fill = call->arguments[2];
    int64_t width = call->arguments[1].integer;
    size_t missing = shortfall(call->arguments[0], width);
    size_t left = call->variant == SIDE_LEFT ? missing : 0;
    struct writer out = {.arena = call->arena};

    if (text_length(fill) != 1)
        return BAIL;
    if (!missing)
        return call->arguments[0];
    if (call->variant == SIDE_BOTH)
        left = missing / 2 + (missing & (size_t)width & 1);
    writer_repeat(&out, value_slice(fill), left);
    writer_put(&out, value_slice(call->arguments[0]));
    writer_repeat(&out, value_slice(fill), missing - left);
    return writer_finish(&out);
}

static struct value fill_with_zeros(const struct call *call) {
    struct value text = call->arguments[0];
    size_t sign = text.size && (*text.text == '-' || *text.text == '+');
    size_t missing = shortfall(text, call->arguments[1].integer);
    struct writer out = {.arena = call->arena};

    if (!missing)
        return text;
    writer_put(&out, (struct slice){text.text, sign});
    writer_repeat(&out, slice_of("0"), missing);
    writer_put(&out, value_slice(value_part(text, sign, text.size)));
    return writer_finish(&out);
}

static struct value ordinal(const struct call *call) {
    struct value text = call->arguments[0];
    size_t end = 0;
    uint32_t code = text.size ? utf8_take(text.text, &end) : 0;

    return text.size && end == text.size ? value_int(code) : BAIL;
}

static bool is_character(int64_t code) {
    return code >= 0 && code <= LAST_CHARACTER && !utf8_is_surrogate((uint32_t)code);
}

static struct value character(const struct call *call) {
    int64_t code = call->arguments[0].integer;
    char *text = arena_allocate(call->arena, UTF8_MOST_BYTES);

    if (!is_character(code))
        return BAIL;
    return value_str(text, utf8_put((uint32_t)code, text), 0);
}

/* After the table comes a tuple of what it makes of each ASCII character. */
static struct value translate(const struct call *call) {
    struct value text = call->arguments[0];
    const struct value *for_ascii = call->arguments[2].items;
    struct writer out = {.arena = call->arena};
    size_t written = 0;

    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        uint32_t code = utf8_take(text.text, &at);
        struct value mapped =
            code < ASCII_LIMIT ? for_ascii[code]
                               : mapping_get(call->arguments[1], value_int(code), value_int(code));

        if (mapped.kind == VALUE_INT && mapped.integer == code)
            continue;
        writer_put(&out, value_slice(value_part(text, written, start)));
        written = at;
        if (mapped.kind == VALUE_STR)
            writer_put(&out, value_slice(mapped));
        else if (mapped.kind == VALUE_INT && is_character(mapped.integer))
            writer_put_character(&out, (uint32_t)mapped.integer);
        else if (mapped.kind != VALUE_NONE)
            return BAIL;
    }
    writer_put(&out, value_slice(value_part(text, written, text.size)));
    return writer_finish(&out);
}

static struct value is_ascii(const struct call *call) {
    return value_bool(text_is_ascii(call->arguments[0]));
}

const struct primitive text_primitives[] = {
    {"strip", "sS", strip, SIDE_BOTH},
    {"lstrip", "sS", strip, SIDE_LEFT},
    {"rstrip", "sS", strip, SIDE_RIGHT},
    {"endswith", "s.", ends_with, 0},
    {"startswith_within", "s.II", has_affix_within, SIDE_LEFT},
    {"endswith_within", "s.II", has_affix_within, SIDE_RIGHT},
    {"removeprefix", "ss", remove_affix, SIDE_LEFT},
    {"removesuffix", "ss", remove_affix, SIDE_RIGHT},
    {"find", "ssII", find, SIDE_LEFT},
    {"rfind", "ssII", find, SIDE_RIGHT},
    {"index_within", "ssII", find_surely, SIDE_LEFT},
    {"rindex", "ssII", find_surely, SIDE_RIGHT},
    {"count_within", "ssII", count_within, 0},
    {"replace", "sssi", replace, 0},
    {"concatenate", "s*", concatenate, 0},
    {"join", "s.", join, 0},
    {"ljust", "sis", pad, SIDE_RIGHT},
    {"rjust", "sis", pad, SIDE_LEFT},
    {"center", "sis", pad, SIDE_BOTH},
    {"zfill", "si", fill_with_zeros, 0},
    {"ord", "s", ordinal, 0},
    {"chr", "i", character, 0},
    {"translate", "s.v", translate, 0},
    {"isascii", "s", is_ascii, 0},
    {0},
};
