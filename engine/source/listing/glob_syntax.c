#include "source/listing/glob_syntax.h"

#include <fnmatch.h>
#include <locale.h>
#include <pthread.h>

enum {
    MOST_ALTERNATIVES = 100 * 1000,
    MOST_BRACES = 64
};

static const char *after(const char *prefix, const char *text) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *glob_local_path(const char *text) {
    const char *path = after("file://localhost", text) ?: after("file://", text);

    if (path)
        return path[0] == '/' ? path : NULL;
    if (after("file:", text))
        return after("file:", text);

    size_t scheme = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    return scheme && after(":/", text + scheme) ? NULL : text;
}

/* The first of `stops` outside escapes, brackets and nested braces, or else the text's end. */
static const char *find_outside(const char *text, const char *stops) {
    for (size_t depth = 0; *text; text++) {
        if (depth == 0 && strchr(stops, *text))
            break;

        if (*text == '\\' && text[1])
            text++;
        else if (*text == '[' && text[1 + strcspn(text + 1, "[]/")] == ']')
            text = strchr(text, ']');
        else if (*text == '{')
            depth++;
        else if (*text == '}' && depth)
            depth--;
    }
    return text;
}

size_t glob_item_size(const char *list) {
    return (size_t)(find_outside(list, ",") - list);
}

static bool expand(const char *text, int braces, struct patterns *patterns) {
    const char *open = find_outside(text, "{");
    const char *close = *open ? find_outside(open + 1, "}") : open;

    if (!*close) {
        vector_push(&patterns->texts, string_copy(text));
        return patterns->texts.count <= MOST_ALTERNATIVES;
    }

    bool within_limits = braces < MOST_BRACES;
    for (const char *choice = open + 1; within_limits && choice <= close;) {
        const char *end = find_outside(choice, ",}");
        char *chosen = string_format("%.*s%.*s%s", (int)(open - text), text, (int)(end - choice),
                                     choice, close + 1);

        within_limits = expand(chosen, braces + 1, patterns);
        free(chosen);
        choice = end + 1;
    }
    return within_limits;
}

bool glob_expand(const char *text, struct patterns *patterns, struct error *error) {
    if (expand(text, 0, patterns))
        return true;
    return error_set(error, EIO,
                     "%.200s has more than %d pairs of braces or %d alternatives; use * instead",
                     text, MOST_BRACES, MOST_ALTERNATIVES);
}

void patterns_release(struct patterns *patterns) {
    vector_each (text, &patterns->texts)
        free(*text);
    vector_release(&patterns->texts);
}

bool glob_has_wildcard(const char *text) {
    return strpbrk(text, "*?[\\");
}

/* So that ? stands for a character, not a byte, whatever locale the daemon was started in. */
static locale_t unicode;

static void load_locale(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

bool glob_matches(const char *pattern, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if ((name[0] == '.' || name[0] == '_') && pattern[0] != name[0])
        return false;

    pthread_once(&once, load_locale);
    locale_t before = uselocale(unicode);
    bool matches = fnmatch(pattern, name, 0) == 0;
    uselocale(before);
    return matches;
}
