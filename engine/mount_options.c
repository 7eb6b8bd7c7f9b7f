/* How a command comes to share a mount's scripts and results. options.h declares it. */
#include <fnmatch.h>
#include <inttypes.h>
#include <mntent.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "options.h"

enum {
    MOST_DESCRIPTION_BYTES = 16 << 20
};

/* Python and the C library read these unobserved, so every key of the cache holds them. */
static const char interpreter_variables[] = "@(TZ|LANG|LC_*|PYTHON*)=*";

/* SOURCE's own name, for people, and a digest of its whole path, to tell namesakes apart. */
bool engine_options_find_ctl(struct engine_options *options, struct error *error) {
    if (options->ctl)
        return true;

    char *source = realpath(options->source, NULL);
    if (!source)
        return error_system(error, "%s", options->source);

    char *home = engine_options_user_folder("XDG_DATA_HOME", ".local/share");
    if (home)
        options->ctl =
            string_format("%s/%.200s-%.12s", home, source[1] ? strrchr(source, '/') + 1 : "root",
                          digest_hex(digest_of(slice_of(source))).text);
    free(home);
    free(source);
    return options->ctl || error_set(error, ENOENT, "there is no home for scripts; give --ctl");
}

static bool lies_in(const char *path, const char *folder) {
    size_t size = strlen(folder);

    return !strncmp(path, folder, size) && (!path[size] || path[size] == '/');
}

/* A later row that holds the path lies on top of the earlier ones. */
char *engine_mount_around(const char *path, bool *is_own) {
    FILE *table = setmntent("/proc/self/mounts", "re");
    char *found = NULL;

    for (const struct mntent *row; table && (row = getmntent(table));) {
        if (!lies_in(path, row->mnt_dir))
            continue;

        const char *owner = hasmntopt(row, "user_id");
        free(found);
        found = strcmp(row->mnt_type, "fuse.rddfs") == 0 ? string_copy(row->mnt_dir) : NULL;
        *is_own = owner && strtoul(owner + strlen("user_id="), NULL, 10) == getuid();
    }
    if (table)
        endmntent(table);
    return found;
}

/* A line feed in a value is followed by a space, as in a mail header. */
static void put_line(struct buffer *out, const char *key, const char *value) {
    buffer_format(out, "%s: ", key);
    for (; *value; value++)
        buffer_append(out, *value == '\n' ? "\n " : value, *value == '\n' ? 2 : 1);
    buffer_append_byte(out, '\n');
}

void engine_options_describe(const struct engine_options *options, struct buffer *out) {
    put_line(out, "source", options->source);
    put_line(out, "ctl", options->ctl);
    put_line(out, "cache-dir", options->cache_dir);
    put_line(out, "python", options->python);
    buffer_format(out,
                  "cache-memory: %" PRIu64 "\ncache-disk: %" PRIu64 "\ntask-memory: %" PRIu64
                  "\nworkers: %u\nparallelism: %u\n",
                  options->cache_memory, options->cache_disk, options->task_memory,
                  options->workers, options->parallelism);
    if (!options->native)
        put_line(out, "no-native", "yes");
    if (options->master)
        put_line(out, "master", options->master);
    vector_each (path, &options->py_files)
        put_line(out, "py-file", *path);
    vector_each (glob, &options->live)
        put_line(out, "live", *glob);
    vector_each (setting, &options->conf)
        put_line(out, "conf", *setting);
    for (char **variable = environ; *variable; variable++)
        if (fnmatch(interpreter_variables, *variable, FNM_EXTMATCH) == 0)
            put_line(out, "environment", *variable);
}

static void set_variable(const char *assignment, bool keeps_value) {
    size_t size = strcspn(assignment, "=");
    char *name = slice_copy((struct slice){assignment, size});

    if (keeps_value && assignment[size])
        setenv(name, assignment + size + 1, true);
    else
        unsetenv(name);
    free(name);
}

static void unset_interpreter_variables(void) {
    size_t count = 0;

    while (environ[count])
        count++;
    for (size_t i = count; i--;)
        if (environ[i] && fnmatch(interpreter_variables, environ[i], FNM_EXTMATCH) == 0)
            set_variable(environ[i], false);
}

/* A key that we do not know is that of a later release. */
static bool adopt(struct engine_options *options, const char *key, const char *value,
                  struct error *error) {
    if (!strcmp(key, "source")) {
        free(options->source);
        options->source = string_copy(value);
    } else if (!strcmp(key, "ctl")) {
        free(options->ctl);
        options->ctl = string_copy(value);
    } else if (!strcmp(key, "parallelism")) {
        options->parallelism = (unsigned)strtoul(value, NULL, 10);
    } else if (!strcmp(key, "py-file")) {
        vector_push(&options->py_files, string_copy(value));
    } else if (!strcmp(key, "environment")) {
        set_variable(value, true);
    }
    for (const struct engine_option *option = engine_option_table; option->name; option++)
        if (!strcmp(key, option->name))
            return option->set(options, value, error);
    return true;
}

/* Takes a line from the text, with those that continue it. */
static char *take_line(const char **text, struct buffer *line) {
    const char *next = *text;

    for (line->size = 0; *next && (*next != '\n' || next[1] == ' '); next += *next == '\n' ? 2 : 1)
        buffer_append_byte(line, *next);
    *text = next + (*next == '\n');
    buffer_string(line);
    return line->data;
}

bool engine_options_adopt(struct engine_options *options, const char *mountpoint,
                          struct error *error) {
    char *path = string_format("%s/sys/options", mountpoint);
    struct buffer text = {0}, line = {0};
    bool adopted = file_load(path, MOST_DESCRIPTION_BYTES, &text) ||
                   error_system(error, "cannot read %s", path);

    if (adopted)
        unset_interpreter_variables();
    for (const char *rest = buffer_string(&text); adopted && *rest;) {
        char *key = take_line(&rest, &line), *colon = strstr(key, ": ");

        if (colon) {
            *colon = '\0';
            adopted = adopt(options, key, colon + strlen(": "), error);
        }
    }
    options->mountpoint = string_copy(mountpoint);
    buffer_release(&line);
    buffer_release(&text);
    free(path);
    return adopted && ((options->source && options->ctl) ||
                       error_set(error, EIO, "%s does not tell its folders", mountpoint));
}
