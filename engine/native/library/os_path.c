/* The functions of os.path that only look at text, and fnmatch. */
#include "native/vm/primitive.h"

#include <limits.h>

#include "native/types/text.h"
#include "native/types/utf8.h"

enum part {
    PART_HEAD,
    PART_TAIL,
    PART_BOTH
};

static size_t name_start(struct value path) {
    const char *slash = memrchr(path.text, '/', path.size);

    return slash ? (size_t)(slash - path.text) + 1 : 0;
}

static size_t count_leading(struct value path, size_t start, char byte) {
    size_t end = start;

    while (end < path.size && path.text[end] == byte)
        end++;
    return end - start;
}

static struct value split(const struct call *call) {
    struct value path = call->arguments[0];
    size_t start = name_start(path);
    size_t root = count_leading(path, 0, '/');
    struct value head = value_part(path, 0, start);
    struct value tail = value_part(path, start, path.size);

    while (head.size > root && head.text[head.size - 1] == '/')
        head.size--;
    if (call->variant == PART_BOTH)
        return value_pair(head, tail, call->arena);
    return call->variant == PART_HEAD ? head : tail;
}

/* Dots that start a name are part of it. */
static struct value split_extension(const struct call *call) {
    struct value path = call->arguments[0];
    size_t start = name_start(path);

    start += count_leading(path, start, '.');

    const char *dot = memrchr(path.text + start, '.', path.size - start);
    size_t end = dot ? (size_t)(dot - path.text) : path.size;
    return value_pair(value_part(path, 0, end), value_part(path, end, path.size), call->arena);
}

static void put_name(struct writer *out, struct value name) {
    if (out->size && out->text[out->size - 1] != '/')
        writer_put_text(out, "/");
    writer_put(out, value_slice(name));
}

static struct value join(const struct call *call) {
    struct writer out = {.arena = call->arena};

    for (size_t i = 0; i < call->count; i++) {
        if (count_leading(call->arguments[i], 0, '/'))
            out.size = 0;
        put_name(&out, call->arguments[i]);
    }
    return writer_finish(&out);
}

/* POSIX keeps exactly two slashes at the start. Versions differ over a NUL. */
static struct value normalize(const struct call *call) {
    struct value path = call->arguments[0];
    struct writer out = {.arena = call->arena};
    size_t slashes = count_leading(path, 0, '/');
    size_t root = slashes > 2 ? 1 : slashes;
    size_t names = 0; /* that ".." can take back */

    if (memchr(path.text, '\0', path.size))
        return BAIL;
    writer_put(&out, (struct slice){path.text, root});
    for (size_t start = slashes, end; start < path.size; start = end + 1) {
        const char *slash = memchr(path.text + start, '/', path.size - start);

        end = slash ? (size_t)(slash - path.text) : path.size;
        struct value name = value_part(path, start, end);
        bool special = name.size <= 2 && count_leading(name, 0, '.') == name.size;

        if (!special || (name.size == 2 && !names && !root)) {
            put_name(&out, name);
            names += !special;
        } else if (name.size == 2 && names && !out.failed) {
            size_t last = name_start(value_str(out.text, out.size, 0));

            out.size = last > root ? last - 1 : root;
            names--;
        }
    }
    if (out.size == 0)
        writer_put_text(&out, ".");
    return writer_finish(&out);
}

/* Of a pattern with only * and ?. After a mismatch, the latest star takes one more character. */
static struct value match_glob(const struct call *call) {
    struct value name = call->arguments[0], pattern = call->arguments[1];
    size_t at = 0, next = 0, after_star = 0, star_end = 0;

    if (memchr(pattern.text, '[', pattern.size))
        return BAIL;
    while (at < name.size) {
        int wanted = next < pattern.size ? pattern.text[next] : INT_MIN;

        if (wanted == '*') {
            after_star = ++next;
            star_end = at;
        } else if (wanted == '?' || wanted == name.text[at]) {
            at += wanted == '?' ? utf8_width(name.text[at]) : 1;
            next++;
        } else if (after_star) {
            at = star_end += utf8_width(name.text[star_end]);
            next = after_star;
        } else {
            return value_bool(false);
        }
    }
    return value_bool(next + count_leading(pattern, next, '*') == pattern.size);
}

const struct primitive os_path_primitives[] = {
    {"path_dirname", "s", split, PART_HEAD}, {"path_basename", "s", split, PART_TAIL},
    {"path_split", "s", split, PART_BOTH},   {"path_splitext", "s", split_extension, 0},
    {"path_join", "ss*", join, 0},           {"path_normpath", "s", normalize, 0},
    {"fnmatch", "ss", match_glob, 0},        {0},
};
