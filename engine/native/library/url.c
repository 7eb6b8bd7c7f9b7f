/*
 * Releases of Python differ over control characters, brackets and hosts that are not ASCII, since
 * each was some day a matter of security. Such URLs are left to the one that is running.
 */
#include "native/vm/primitive.h"

#include "format/number.h"
#include "native/types/bytes.h"
#include "native/types/cursor.h"
#include "native/types/mapping.h"
#include "native/types/repr.h"
#include "native/types/text.h"
#include "native/types/utf8.h"
#include "record/shape.h"

enum {
    LAST_PORT = 65535,
    NETLOC_FIELD = 1,
    SPLIT_FIELDS = 5,
    PARSED_FIELDS = 6
};

static struct known_shape parse_result =
    KNOWN_SHAPE("turllib.parse:ParseResult\0scheme\0netloc\0path\0params\0query\0fragment");
static struct known_shape split_result =
    KNOWN_SHAPE("turllib.parse:SplitResult\0scheme\0netloc\0path\0query\0fragment");

static inline bool has_byte(struct value text, char byte) {
    return find_byte(text.text, text.size, byte) < text.size;
}

/* Ends the text before the first such byte, and gives what came after it. */
static inline struct value cut_at(struct value *text, char byte) {
    size_t at = find_byte(text->text, text->size, byte);
    struct value after = value_part(*text, MIN(at + 1, text->size), text->size);

    text->size = (uint32_t)at;
    return after;
}

/* The offset after the last such byte, or else 0. */
static size_t after_last(struct value text, char byte) {
    const char *found = memrchr(text.text, byte, text.size);

    return found ? (size_t)(found - text.text) + 1 : 0;
}

static bool has_control(struct value text) {
    for (size_t at = 0; at < text.size; at += sizeof(sixteen)) {
        unsigned controls = sixteen_mask((sixteen)(sixteen_at(text.text + at) < ' '));

        if (controls)
            return at + (size_t)__builtin_ctz(controls) < text.size;
    }
    return false;
}

/* Of ASCII text. */
static struct value lower(struct value text, struct arena *arena) {
    char *copy = NULL;

    for (size_t at = 0; at < text.size; at++) {
        if (text.text[at] < 'A' || text.text[at] > 'Z')
            continue;
        copy = copy ? copy : arena_copy(arena, text.text, text.size);
        copy[at] += 'a' - 'A';
    }
    return value_str(copy ? copy : text.text, text.size, VALUE_ASCII);
}

static struct value take_scheme(struct value *url, struct arena *arena) {
    struct value whole = *url;
    size_t end = 0;

    while (end < whole.size &&
           (is_ascii_letter(whole.text[end]) || is_ascii_digit(whole.text[end]) ||
            whole.text[end] == '+' || whole.text[end] == '-' || whole.text[end] == '.'))
        end++;
    if (end == 0 || end == whole.size || whole.text[end] != ':')
        return value_part(whole, 0, 0);
    *url = value_part(whole, end + 1, whole.size);
    return is_ascii_letter(*whole.text) ? lower(value_part(whole, 0, end), arena) : BAIL;
}

static bool starts_with_slashes(struct value text) {
    return text.size >= 2 && text.text[0] == '/' && text.text[1] == '/';
}

/* The query and the fragment are gone already. */
static struct value take_netloc(struct value *url) {
    if (!starts_with_slashes(*url))
        return value_part(*url, 0, 0);

    struct value netloc = value_part(*url, 2, 2 + find_byte(url->text + 2, url->size - 2, '/'));
    *url = value_part(*url, 2 + netloc.size, url->size);
    if (has_byte(netloc, '[') != has_byte(netloc, ']'))
        return RAISE(VALUE_ERROR);
    return has_byte(netloc, '[') || !utf8_is_ascii(netloc) ? BAIL : netloc;
}

static struct value take_parameters(struct value *path, struct value scheme, struct value schemes) {
    size_t count = has_byte(*path, ';') ? schemes.size : 0;

    for (size_t i = 0; i < count; i++) {
        if (!utf8_equal(schemes.items[i], scheme))
            continue;

        size_t start = after_last(*path, '/');
        struct value name = value_part(*path, start, path->size);
        struct value parameters = cut_at(&name, ';');

        path->size = (uint32_t)start + name.size;
        return parameters;
    }
    return value_part(*path, 0, 0);
}

struct url {
    struct value scheme, netloc, path, query, fragment;
};

/* Gives None, or fails. */
HOT struct value take_apart(struct value text, struct url *url, struct arena *arena) {
    if (has_control(text) || (text.size && *text.text == ' '))
        return BAIL;
    url->scheme = take_scheme(&text, arena);
    url->fragment = cut_at(&text, '#');
    url->query = cut_at(&text, '?');
    url->netloc = is_bail(url->scheme) ? BAIL : take_netloc(&text);
    url->path = text;
    return is_bail(url->netloc) ? url->netloc : NONE;
}

/* urlsplit(), or with a variant urlparse(), which is also told the schemes that have parameters. */
static struct value split(const struct call *call) {
    const struct shape *shape = shape_known(call->variant ? &parse_result : &split_result);
    struct url url;
    struct value outcome = shape ? take_apart(call->arguments[0], &url, call->arena) : BAIL;

    if (is_bail(outcome))
        return outcome;

    struct value result = value_instance(shape, call->arena);
    if (call->variant)
        value_store(&result.items[3], take_parameters(&url.path, url.scheme, call->arguments[1]));
    value_store(&result.items[0], url.scheme);
    value_store(&result.items[NETLOC_FIELD], url.netloc);
    value_store(&result.items[2], url.path);
    value_store(&result.items[result.size - 2], url.query);
    value_store(&result.items[result.size - 1], url.fragment);
    return result;
}

static void put_part(struct writer *out, const char *mark, struct value part) {
    writer_put_text(out, part.size ? mark : "");
    writer_put(out, value_slice(part));
}

/* Of five parts or six. Without a netloc, versions differ over where two slashes go. */
static struct value unsplit(const struct value *parts, size_t count, struct arena *arena) {
    struct writer out = {.arena = arena};

    for (size_t i = 0; i < count; i++)
        if (parts[i].kind != VALUE_STR)
            return BAIL;

    struct value scheme = parts[0], netloc = parts[NETLOC_FIELD], path = parts[2];
    struct value parameters = count == PARSED_FIELDS ? parts[3] : value_part(path, 0, 0);
    if (!netloc.size && (scheme.size || starts_with_slashes(path)))
        return BAIL;

    writer_put(&out, value_slice(scheme));
    put_part(&out, scheme.size ? "://" : "//", netloc);
    if (netloc.size && (path.size ? *path.text != '/' : parameters.size))
        writer_put_text(&out, "/");
    writer_put(&out, value_slice(path));
    put_part(&out, ";", parameters);
    put_part(&out, "?", parts[count - 2]);
    put_part(&out, "#", parts[count - 1]);
    return writer_finish(&out);
}

/* A path that is being resolved. Each of its segments is written after a slash. */
struct segments {
    char *start, *end;
    bool ends_in_dots;
};

static void add_segment(struct segments *path, struct value name) {
    path->ends_in_dots =
        name.size && name.size <= 2 && name.text[0] == '.' && name.text[name.size - 1] == '.';
    if (!path->ends_in_dots) {
        *path->end++ = '/';
        path->end = bytes_copy(path->end, name.text, name.size);
    } else if (name.size == 2 && path->end > path->start) {
        path->end = memrchr(path->start, '/', (size_t)(path->end - path->start));
    }
}

/* Adds those that a slash follows, and gives the last. */
static struct value add_folders(struct segments *path, struct value text, bool even_empty) {
    for (size_t at; (at = find_byte(text.text, text.size, '/')) < text.size;
         text = value_part(text, at + 1, text.size))
        if (at || even_empty)
            add_segment(path, value_part(text, 0, at));
    return text;
}

/* Python counts the nothing before the first slash as a segment, which ".." may remove. */
static struct value resolve(struct value base, struct value path, struct arena *arena) {
    char *start = arena_allocate(arena, (size_t)base.size + path.size + 3 + COPY_SLACK);
    struct segments segments = {start, start, false};
    bool is_absolute = *path.text == '/';

    if (!is_absolute) {
        add_segment(&segments, value_part(base, 0, 0));
        add_folders(&segments, base, false);
    }
    add_segment(&segments, add_folders(&segments, path, is_absolute));
    if (segments.ends_in_dots)
        *segments.end++ = '/';
    return segments.end - start > 1 ? value_str(start + 1, (size_t)(segments.end - start - 1), 0)
                                    : value_str(start, 1, 0);
}

/* Versions differ over a part that is there but empty. Parameters are too rare to be worth it. */
static bool take_apart_to_join(struct value text, struct url *url, struct arena *arena) {
    if (text.size == 0 || is_bail(take_apart(text, url, arena)))
        return false;
    return !has_byte(url->path, ';') && (url->fragment.size || text.text[text.size - 1] != '#') &&
           (url->query.size || url->path.text + url->path.size == text.text + text.size ||
            url->path.text[url->path.size] != '?') &&
           (url->netloc.size || !starts_with_slashes(text));
}

/* urljoin(), for a base on the web. */
static struct value join(const struct call *call) {
    struct value link = call->arguments[1];
    struct url base, url;

    if (link.size == 0)
        return call->arguments[0];
    if (!take_apart_to_join(call->arguments[0], &base, call->arena) || !base.netloc.size ||
        !(slice_equal(value_slice(base.scheme), slice_of("https")) ||
          slice_equal(value_slice(base.scheme), slice_of("http"))) ||
        !take_apart_to_join(link, &url, call->arena))
        return BAIL;
    if (url.scheme.size && !utf8_equal(url.scheme, base.scheme))
        return link;
    if (url.scheme.size && !url.netloc.size)
        return BAIL;

    if (!url.netloc.size) {
        url.netloc = base.netloc;
        url.query = url.path.size || url.query.size ? url.query : base.query;
        url.path = url.path.size ? resolve(base.path, url.path, call->arena) : base.path;
    }
    return unsplit((struct value[]){base.scheme, url.netloc, url.path, url.query, url.fragment},
                   SPLIT_FIELDS, call->arena);
}

static bool is_result(struct value value) {
    return shape_is(value, &parse_result) || shape_is(value, &split_result);
}

/* The variant is the number of parts. */
static struct value join_parts(const struct call *call) {
    struct value given = call->arguments[0];
    struct value parts = is_result(given) ? given : cursor_collect(given, call->arena);

    return parts.size == (size_t)call->variant ? unsplit(parts.items, parts.size, call->arena)
                                               : BAIL;
}

static struct value get_url(const struct call *call) {
    struct value result = call->arguments[0];

    return is_result(result) ? unsplit(result.items, result.size, call->arena) : BAIL;
}

/* What follows any user's name in a result's netloc. */
static struct value host_and_port(struct value result) {
    if (!is_result(result))
        return BAIL;

    struct value netloc = result.items[NETLOC_FIELD];
    if (netloc.kind != VALUE_STR || !utf8_is_ascii(netloc) || has_byte(netloc, '['))
        return BAIL;
    return value_part(netloc, after_last(netloc, '@'), netloc.size);
}

static struct value hostname(const struct call *call) {
    struct value host = host_and_port(call->arguments[0]);

    if (is_bail(host) || has_byte(host, '%'))
        return BAIL;
    cut_at(&host, ':');
    return host.size ? lower(host, call->arena) : NONE;
}

static struct value port(const struct call *call) {
    struct value host = host_and_port(call->arguments[0]);
    int64_t number;

    if (is_bail(host))
        return BAIL;

    struct value digits = cut_at(&host, ':');
    if (digits.size == 0)
        return NONE;
    if (!number_parse_short_int(value_slice(digits), &number))
        return BAIL;
    return number > LAST_PORT ? RAISE(VALUE_ERROR) : value_int(number);
}

static struct value unquote_text(struct value text, bool plus, struct arena *arena) {
    if (!has_byte(text, '%') && !(plus && has_byte(text, '+')))
        return text;

    char *out = arena_allocate(arena, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *next = text.text + at;

        if (*next == '%' && at + 2 < text.size && digit_value(next[1]) < 16 &&
            digit_value(next[2]) < 16) {
            out[size++] = (char)(digit_value(next[1]) * 16 + digit_value(next[2]));
            at += 2;
        } else {
            out[size++] = (char)(plus && *next == '+' ? ' ' : *next);
        }
    }
    return bytes_decode_utf8(value_bytes((struct slice){out, size}), ERRORS_REPLACE, arena);
}

/* The variant here and in quote() says whether a plus stands for a space. */
static struct value unquote(const struct call *call) {
    return unquote_text(call->arguments[0], call->variant, call->arena);
}

static struct value quote_text(struct value text, struct slice safe, bool plus,
                               struct arena *arena) {
    if (text.size > RECORD_MEMORY)
        return BAIL;

    char *out = arena_allocate(arena, 3 * (size_t)text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.text[at];
        unsigned code = (unsigned char)byte;

        if (byte == ' ' && plus) {
            out[size++] = '+';
        } else if (is_ascii_letter(byte) || is_ascii_digit(byte) || byte == '_' || byte == '.' ||
                   byte == '-' || byte == '~' ||
                   (code < ASCII_LIMIT && memchr(safe.data, byte, safe.size))) {
            out[size++] = byte;
        } else {
            out[size++] = '%';
            out[size++] = "0123456789ABCDEF"[code / 16];
            out[size++] = "0123456789ABCDEF"[code % 16];
        }
    }
    return value_str(out, size, VALUE_ASCII);
}

static struct value quote(const struct call *call) {
    return quote_text(call->arguments[0], value_slice(call->arguments[1]), call->variant,
                      call->arena);
}

static void put_quoted(struct writer *out, struct value value) {
    if (value.kind != VALUE_BYTES)
        value = is_scalar(value) ? repr_str(value, out->arena) : BAIL;
    if (!is_bail(value))
        value = quote_text(value, slice_of(""), true, out->arena);
    out->failed |= is_bail(value);
    writer_put(out, value_slice(value));
}

/* urlencode() of a dict or a sequence of pairs. Then comes doseq. */
static struct value encode_query(const struct call *call) {
    struct value query = call->arguments[0];
    struct writer out = {.arena = call->arena};

    if (query.kind != VALUE_DICT && !is_sequence(query))
        return BAIL;
    for (size_t i = 0; i < query.size; i++) {
        if (query.kind != VALUE_DICT && !is_pair(query.items[i]))
            return BAIL;

        const struct value *pair =
            query.kind == VALUE_DICT ? &query.items[2 * i] : query.items[i].items;
        struct value value = cell_open(pair[1]);
        bool several = call->arguments[1].integer && is_sequence(value);

        out.failed |= !is_scalar(pair[0]);
        for (size_t j = 0; j < (several ? value.size : 1); j++) {
            writer_put_text(&out, out.size ? "&" : "");
            put_quoted(&out, pair[0]);
            writer_put_text(&out, "=");
            put_quoted(&out, several ? value.items[j] : value);
        }
    }
    return writer_finish(&out);
}

static bool add_to_list_of(struct value dict, struct value name, struct value value,
                           struct arena *arena) {
    int64_t found = mapping_find(dict, name);

    if (found >= 0)
        return cell_append(cell_of(cell_open(dict).items[2 * found + 1]), value);

    struct value *only = items_new(1, arena);
    value_store(only, value);
    return mapping_put(cell_of(dict), name, cell_list(only, 1, arena));
}

/* parse_qsl(), or with a variant parse_qs(). Then come keep_blank_values and the separator. */
static struct value parse_query(const struct call *call) {
    struct arena *arena = call->arena;
    struct value result = call->variant ? mapping_new(CELL_DICT, arena) : cell_list(NULL, 0, arena);

    if (call->arguments[2].size != 1)
        return BAIL;
    for (struct value rest = call->arguments[0]; rest.size;) {
        struct value name = rest;

        rest = cut_at(&name, *call->arguments[2].text);
        if (name.size == 0)
            continue;

        struct value value = cut_at(&name, '=');
        if (value.size == 0 && !call->arguments[1].integer)
            continue;
        name = unquote_text(name, true, arena);
        value = unquote_text(value, true, arena);
        if (is_bail(name) || is_bail(value) ||
            !(call->variant ? add_to_list_of(result, name, value, arena)
                            : cell_append(cell_of(result), value_pair(name, value, arena))))
            return BAIL;
    }
    return result;
}

const struct primitive url_primitives[] = {
    {"urlsplit", "s", split, false},
    {"urlparse", "sv", split, true},
    {"urlunsplit", ".", join_parts, SPLIT_FIELDS},
    {"urlunparse", ".", join_parts, PARSED_FIELDS},
    {"urljoin", "ss", join, 0},
    {"geturl", ".", get_url, 0},
    {"urlencode", "vi", encode_query, 0},
    {"url_hostname", ".", hostname, 0},
    {"url_port", ".", port, 0},
    {"unquote", "s", unquote, false},
    {"unquote_plus", "s", unquote, true},
    {"quote", "ts", quote, false},
    {"quote_plus", "ts", quote, true},
    {"parse_qsl", "sis", parse_query, false},
    {"parse_qs", "sis", parse_query, true},
    {0},
};
