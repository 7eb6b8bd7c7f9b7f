#include "dataset/target.h"

#include <dirent.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>

static const char *const suffixes[LANGUAGES] = {
    [LANGUAGE_PYTHON] = ".py", [LANGUAGE_SHELL] = ".rdd.sh", [LANGUAGE_SQL] = ".rdd.sql"};

/* A step's ID holds its dataset's key, so keys are kept short. */
struct digest target_key(struct target target) {
    return map_key_number(digest_join_number(map_key_text(target.name), target.kind).low);
}

char *target_name_with(const char *target_name, const char *argument) {
    struct buffer name = {0};

    buffer_format(&name, "%s/", target_name);
    for (const char *next = argument; *next; next++) {
        if (*next == '/' || *next == '%')
            buffer_format(&name, "%%%02X", *next);
        else
            buffer_append_byte(&name, *next);
    }
    buffer_string(&name);
    return name.data;
}

/* Any other percent sign stands for itself, so that a date's format needs no escapes. */
char *target_argument_of(struct slice name) {
    static const struct {
        const char *escape;
        char character;
    } escapes[] = {{"%2F", '/'}, {"%25", '%'}, {"%2E", '.'}};
    struct buffer text = {0};

    for (size_t at = 0; at < name.size; at++) {
        char character = name.data[at];

        for (size_t i = 0; i < COUNT_OF(escapes); i++) {
            if (!strncasecmp(name.data + at, escapes[i].escape, strlen(escapes[i].escape))) {
                character = escapes[i].character;
                at += strlen(escapes[i].escape) - 1;
                break;
            }
        }
        buffer_append_byte(&text, character);
    }
    buffer_string(&text);
    return text.data;
}

void target_list_arguments(struct target target, struct arguments *arguments) {
    for (const char *next = strchrnul(target.name, '/'); *next;) {
        struct buffer argument = {0};

        for (next++; *next && *next != '/'; next += *next == '%' ? strlen("%2F") : 1)
            buffer_append_byte(&argument, *next == '%' && next[2] == 'F' ? '/' : *next);
        buffer_string(&argument);
        vector_push(&arguments->all, argument.data);
    }
}

static bool has_suffix(const char *file_name, enum language language) {
    size_t length = strlen(file_name), suffix = strlen(suffixes[language]);

    return length > suffix && !strcmp(file_name + length - suffix, suffixes[language]);
}

char *target_script_path(const struct engine *engine, struct target target,
                         enum language language) {
    struct slice name = target_script_name(target.name);
    const char *outside = *target.name == '.' ? engine->options->script : NULL;

    if (outside && has_suffix(outside, language))
        return string_copy(outside);
    return string_format("%s/%.*s%s", engine->options->ctl, (int)name.size, name.data,
                         suffixes[language]);
}

/* The first in which there is a script, or else LANGUAGES. */
static enum language language_of(const struct engine *engine, struct target target) {
    enum language language = 0;

    while (language < LANGUAGES && !target_is_written_in(engine, target, language))
        language++;
    return language;
}

char *target_path(const struct engine *engine, struct target target) {
    if (target.kind != TARGET_SCRIPT)
        return string_format("%s/%s", engine->options->source, target.name);

    enum language language = language_of(engine, target);
    return target_script_path(engine, target, language < LANGUAGES ? language : LANGUAGE_PYTHON);
}

char *engine_name_of_script(const char *file_name) {
    for (enum language language = 0; language < LANGUAGES; language++)
        if (has_suffix(file_name, language))
            return slice_copy(
                (struct slice){file_name, strlen(file_name) - strlen(suffixes[language])});
    return NULL;
}

bool engine_name_is_reserved(const char *name) {
    const char *dot = strrchr(name, '.');

    return !strcmp(name, "ctl") || !strcmp(name, "in") || !strcmp(name, "sys") ||
           (dot && !strcmp(dot, ".rdd"));
}

bool engine_name_defines(const char *name) {
    return *name && *name != '.' && *name != '_' && !strchr(name, '/') &&
           strlen(name) + strlen(".rdd") <= NAME_MAX && !engine_name_is_reserved(name);
}

/* Frees the path. */
static bool is_file(char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);

    free(path);
    return exists;
}

bool target_is_written_in(const struct engine *engine, struct target target,
                          enum language language) {
    return is_file(target_script_path(engine, target, language));
}

bool target_is_defined(const struct engine *engine, struct target target) {
    if (target.kind != TARGET_SCRIPT)
        return is_file(target_path(engine, target));

    char *name = slice_copy(target_script_name(target.name));
    bool defines = engine_name_defines(name) || (*name == '.' && engine->options->script);
    free(name);
    return defines && language_of(engine, target) < LANGUAGES;
}

static bool have_one_stem(const char *one, const char *other) {
    size_t size = strcspn(one, ".");

    return size == strcspn(other, ".") && !strncmp(one, other, size);
}

char *target_find_namesake(const struct engine *engine, const char *name) {
    struct dirent **entries = NULL;
    int count = scandir(engine->options->ctl, &entries, NULL, alphasort);
    char *found = NULL;

    for (int i = 0; i < count; i++) {
        char *other = found ? NULL : engine_name_of_script(entries[i]->d_name);

        if (other && engine_name_defines(other) && have_one_stem(name, other))
            found = other;
        else
            free(other);
        free(entries[i]);
    }
    free(entries);
    return found;
}
