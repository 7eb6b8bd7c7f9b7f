#include "question.h"

#include <ctype.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "temporary.h"

#define FOLDER_SUFFIX ".rdd/"

static const struct {
    const char *name;
    enum content_kind kind;
} contents[] = {
    {"data", CONTENT_DATA},       {"count", CONTENT_COUNT}, {"sum", CONTENT_SUM},
    {"rejects", CONTENT_REJECTS}, {"take/", CONTENT_TAKE},  {"parts/part-", CONTENT_PART},
};

static const char *const reports[] = {
    [REPORT_EXPLAIN] = "explain", [REPORT_DOT] = "lineage.dot", [REPORT_STATUS] = "status"};

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *name_in(const char *path) {
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* For free(), or NULL: the path with its folder's links followed. The file itself is not looked at,
 * since in a mount that would compute it. */
static char *with_real_folder(const char *path) {
    char *copy = string_copy(path), *folder = realpath(dirname(copy), NULL);
    char *real = folder ? string_format("%s/%s", folder[1] ? folder : "", name_in(path)) : NULL;

    free(folder);
    free(copy);
    return real;
}

static bool is_script(const char *path) {
    char *name = engine_name_of_script(name_in(path));
    struct stat status;
    bool found = name && stat(path, &status) == 0 && S_ISREG(status.st_mode);

    free(name);
    return found;
}

void question_locate(struct question *question, const struct command_line *line) {
    const char *operand = *line->operands;
    char *real = with_real_folder(operand);
    bool is_own;
    char *mount = real ? engine_mount_around(real, &is_own) : NULL;

    if (mount && real[strlen(mount)] && (!line->folder || strchr(operand, '/'))) {
        question->folder = string_copy(mount);
        question->path = string_copy(real + strlen(mount) + 1);
    } else {
        question->folder = string_copy(line->folder ?: ".");
        if (real && !mount && is_script(real))
            question->script = string_copy(real);
        else
            question->path = string_copy(operand);
    }
    free(mount);
    free(real);
}

bool question_write(struct question *question, const struct command_line *line, const char *text,
                    const char *ending, struct error *error) {
    char *name = string_format("expression%s.py", ending);
    const char *path;
    int fd = temporary_create(name, &path, error);
    bool written =
        fd >= 0 && (file_write(fd, slice_of(text)) || error_system(error, "cannot write %s", path));

    question->folder = string_copy(line->folder ?: ".");
    question->script = written ? string_copy(path) : NULL;
    file_close(&fd);
    free(name);
    return written;
}

static void rename_target(struct question *question, const char *name) {
    free((char *)question->target.name);
    question->target.name = name;
}

/* A script in ctl is the dataset that it defines. Any other can import what lies beside it. */
static void name_script(struct question *question, struct engine_options *options) {
    char *name = engine_name_of_script(name_in(question->script));
    char *copy = string_copy(question->script), *folder = dirname(copy);
    bool is_in_ctl = strcmp(folder, options->ctl) == 0;

    if (is_in_ctl && engine_name_defines(name)) {
        rename_target(question, string_copy(name));
    } else {
        rename_target(question, string_format(".%s", name));
        options->script = string_copy(question->script);
    }
    if (!is_in_ctl && strcmp(folder, temporary_folder() ?: "") != 0)
        vector_push(&options->py_files, string_copy(folder));
    free(copy);
    free(name);
}

static bool take_content(struct question *question, enum content_kind kind, const char *rest) {
    char *end;

    question->content.kind = kind;
    if (kind == CONTENT_DATA && engine_can_write(rest))
        return snprintf(question->content.ending, sizeof question->content.ending, "%s", rest) > 0;
    if (kind != CONTENT_TAKE && kind != CONTENT_PART)
        return !*rest;

    question->content.number = strtoull(rest, &end, 10);
    return isdigit((unsigned char)*rest) && !*end;
}

/* Takes a name up to its .rdd folder, and gives what is named in that: "data" if there is none. */
static const char *take_stem(const char *path, struct slice *stem) {
    const char *folder = strstr(path, FOLDER_SUFFIX);

    *stem = (struct slice){path, folder ? (size_t)(folder - path) : strlen(path)};
    return folder ? folder + strlen(FOLDER_SUFFIX) : "data";
}

static bool take_entry(struct question *question, const char *entry) {
    for (const char *rest; (rest = after(entry, "args/"));) {
        struct slice stem;

        entry = take_stem(rest, &stem);
        char *argument = target_argument_of(stem);
        rename_target(question, target_name_with(question->target.name, argument));
        free(argument);
    }

    for (size_t i = 0; i < COUNT_OF(contents); i++)
        if (after(entry, contents[i].name))
            return take_content(question, contents[i].kind, after(entry, contents[i].name));
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (reports[i] && strcmp(entry, reports[i]) == 0) {
            question->is_report = true;
            question->report = (enum report)i;
        }
    }
    question->follows = strcmp(entry, "follow") == 0;
    return question->is_report || question->follows;
}

static bool take_path(struct question *question, struct error *error) {
    const char *input = after(question->path, "in/");
    struct slice stem;
    const char *entry = take_stem(input ?: question->path, &stem);

    question->target = (struct target){input ? TARGET_INPUT : TARGET_SCRIPT, slice_copy(stem)};
    if (!input && !engine_name_defines(question->target.name))
        return error_set(error, ENOENT,
                         "%s is neither a dataset nor a script, whose name ends with .py, .rdd.sh "
                         "or .rdd.sql",
                         question->path);
    return take_entry(question, entry) ||
           error_set(error, ENOENT,
                     "%s is none of a dataset's data, count, sum, rejects, take/N, parts/part-N, "
                     "args/X, follow, explain, lineage.dot and status",
                     question->path);
}

bool question_resolve(struct question *question, char *const *arguments,
                      struct engine_options *options, struct error *error) {
    const char *in_ctl = question->script ? NULL : after(question->path, "ctl/");

    if (in_ctl && options->mountpoint) {
        char *script = string_format("%s/%s", options->ctl, in_ctl);

        if (is_script(script))
            question->script = script;
        else
            free(script);
    }

    if (question->script)
        name_script(question, options);
    else if (!take_path(question, error))
        return false;

    if (*arguments && question->target.kind == TARGET_INPUT)
        return error_set(error, EINVAL, "an input takes no arguments");
    for (; *arguments; arguments++)
        rename_target(question, target_name_with(question->target.name, *arguments));
    return true;
}

bool question_check(const struct question *question, struct engine *engine,
                    const struct engine_options *options, struct error *error) {
    const char *name = question->target.name;
    int size = (int)strcspn(name, "/");

    if (target_exists(engine, question->target))
        return true;
    if (question->target.kind == TARGET_INPUT)
        return error_set(error, ENOENT, "there is no file %s in %s", name, options->source);
    return error_set(error, ENOENT,
                     "there is no dataset named %.*s: that needs %.*s.py in %s\n"
                     "  (--ctl names another folder of scripts, and -e takes a script's text)",
                     size, name, size, name, options->ctl);
}

void question_release(struct question *question) {
    free(question->folder);
    free(question->path);
    free(question->script);
    free((char *)question->target.name);
}
