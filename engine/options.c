/* Parses the shared options and works out their defaults. */
#include "options.h"

#include <ctype.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/buffer.h"
#include "resources.h"

#define SIZE_NOT_GIVEN UINT64_MAX

enum {
    MOST_WORKERS = 1024,
    MOST_PARALLELISM = 1000 * 1000,
    MEMORY_SHARE = 4, /* a quarter of RAM for the cache, and another for the tasks */
    DISK_SHARE = 10,
    HELP_COLUMN = 24
};

static const char parallelism_setting[] = "spark.default.parallelism=";

void engine_options_init(struct engine_options *options) {
    *options = (struct engine_options){.cache_memory = SIZE_NOT_GIVEN,
                                       .cache_disk = SIZE_NOT_GIVEN,
                                       .native = true,
                                       .stores = true};
}

void engine_options_release(struct engine_options *options) {
    free(options->source);
    free(options->ctl);
    free(options->mountpoint);
    free(options->script);
    free(options->cache_dir);
    free(options->python);
    free(options->start_folder);
    free(options->master);
    free(options->library);
    vector_each (path, &options->py_files)
        free(*path);
    vector_release(&options->py_files);
    vector_each (glob, &options->live)
        free(*glob);
    vector_release(&options->live);
    vector_each (setting, &options->conf)
        free(*setting);
    vector_release(&options->conf);
    engine_options_init(options);
}

static void replace(char **text, char *replacement) {
    free(*text);
    *text = replacement;
}

static bool refuse(const char *name, const char *wanted, const char *value, struct error *error) {
    struct buffer shown = {0};

    buffer_append_escaped(&shown, slice_of(value));
    error_format(error, EINVAL, "%s takes %s, not '%s'", name, wanted, buffer_string(&shown));
    buffer_release(&shown);
    return false;
}

/* A number from 1 to `most`, followed by exactly `ending`. */
static bool parse_count(const char *text, const char *ending, unsigned most, unsigned *count) {
    char *end;
    unsigned long number = strtoul(text, &end, 10);

    if (!isdigit((unsigned char)*text) || strcmp(end, ending) != 0 || number < 1 || number > most)
        return false;
    *count = (unsigned)number;
    return true;
}

/* Bytes, or a decimal number and K, M, G or T, which are powers of 1024 however they are spelt. */
static bool parse_size(const char *text, uint64_t *size) {
    static const char units[] = "KMGT";
    char *end;
    double number = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789."))
        return false;

    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        number *= (double)((uint64_t)1 << (10 * (unit - units + 1)));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*end && strcasecmp(end, "B") != 0) || number >= (double)INT64_MAX)
        return false;
    *size = (uint64_t)number;
    return unit || (double)*size == number;
}

static bool set_size(const char *name, const char *value, uint64_t *size, struct error *error) {
    return parse_size(value, size) || refuse(name, "a size such as 512M or 2G", value, error);
}

static bool set_path(const char *name, const char *value, char **path, struct error *error) {
    replace(path, string_copy(value));
    return *value || refuse(name, "a path", value, error);
}

static bool set_cache_dir(struct engine_options *options, const char *value, struct error *error) {
    return set_path("--cache-dir", value, &options->cache_dir, error);
}

static bool set_cache_memory(struct engine_options *options, const char *value,
                             struct error *error) {
    return set_size("--cache-memory", value, &options->cache_memory, error);
}

static bool set_cache_disk(struct engine_options *options, const char *value, struct error *error) {
    return set_size("--cache-disk", value, &options->cache_disk, error);
}

static bool set_task_memory(struct engine_options *options, const char *value,
                            struct error *error) {
    return set_size("--task-memory", value, &options->task_memory, error) &&
           (options->task_memory || refuse("--task-memory", "a size above 0", value, error));
}

static bool set_workers(struct engine_options *options, const char *value, struct error *error) {
    return parse_count(value, "", MOST_WORKERS, &options->workers) ||
           refuse("--workers", "a number from 1 to 1024", value, error);
}

static bool set_python(struct engine_options *options, const char *value, struct error *error) {
    return set_path("--python", value, &options->python, error);
}

static bool set_live(struct engine_options *options, const char *value, struct error *error) {
    while (strncmp(value, "./", 2) == 0)
        value += 2;
    vector_push(&options->live, string_copy(value));
    return *value || refuse("--live", "a glob such as '*.log'", value, error);
}

static bool set_py_files(struct engine_options *options, const char *value, struct error *error) {
    char *copy = string_copy(value), *rest = copy;
    size_t before = options->py_files.count;

    for (char *path; (path = strsep(&rest, ","));)
        if (*path)
            vector_push(&options->py_files, string_copy(path));
    free(copy);
    return options->py_files.count > before ||
           refuse("--py-files", "paths between commas", value, error);
}

static bool set_no_store(struct engine_options *options, const char *value, struct error *error) {
    (void)value;
    (void)error;
    options->stores = false;
    return true;
}

static bool set_no_native(struct engine_options *options, const char *value, struct error *error) {
    (void)value;
    (void)error;
    options->native = false;
    return true;
}

static bool set_master(struct engine_options *options, const char *value, struct error *error) {
    static const char counted[] = "local[";

    replace(&options->master, NULL);
    if (strcmp(value, "local[*]") == 0)
        return true;
    if (strcmp(value, "local") == 0) {
        options->workers = 1;
        return true;
    }
    if (strncmp(value, counted, strlen(counted)) == 0)
        return parse_count(value + strlen(counted), "]", MOST_WORKERS, &options->workers) ||
               refuse("--master", "local[*] or local[N] with N from 1 to 1024", value, error);

    options->master = string_copy(value);
    return *value || refuse("--master", "local[N] or a Spark cluster's URL", value, error);
}

static bool set_conf(struct engine_options *options, const char *value, struct error *error) {
    size_t prefix = strlen(parallelism_setting);

    if (*value == '=' || !strchr(value, '='))
        return refuse("--conf", "KEY=VALUE", value, error);
    if (strncmp(value, parallelism_setting, prefix) == 0 &&
        !parse_count(value + prefix, "", MOST_PARALLELISM, &options->parallelism))
        return refuse("spark.default.parallelism", "a number from 1 to 1000000", value + prefix,
                      error);
    vector_push(&options->conf, string_copy(value));
    return true;
}

const struct engine_option engine_option_table[] = {
    {"cache-dir", "DIR", "disk cache and spills ($XDG_CACHE_HOME/rddfs)", set_cache_dir},
    {"cache-memory", "SIZE", "memory for the cache, as 512M or 2G (a quarter of RAM)",
     set_cache_memory},
    {"cache-disk", "SIZE", "disk for the cache, or 0 (a tenth of the free space)", set_cache_disk},
    {"task-memory", "SIZE", "what a task holds before it spills (RAM / 4 / workers)",
     set_task_memory},
    {"workers", "N", "how many tasks run at once (the usable cores)", set_workers},
    {"python", "PATH", "CPython 3.11 or later ($PYSPARK_PYTHON or the system's)", set_python},
    {"live", "GLOB", "these inputs are logs: only appended to and rotated", set_live},
    {"py-files", "A,B", "modules, zip files and folders for scripts to import", set_py_files},
    {"no-native", NULL, "leave all of a script's functions to CPython", set_no_native},
    {"no-store", NULL, "store no step unless it is persisted, and skip no block", set_no_store},
    {"master", "URL", "local, local[N] or a Spark cluster (local[*])", set_master},
    {"conf", "KEY=VALUE", "a Spark setting, such as spark.default.parallelism", set_conf},
    {0},
};

void engine_options_print_help(FILE *out) {
    for (const struct engine_option *option = engine_option_table; option->name; option++) {
        int width = fprintf(out, "  --%s %s", option->name, option->argument ?: "");

        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

/* An absolute path through no link but perhaps its last name. What is missing stays as written. */
static char *resolve(const char *path, bool follow_last) {
    char *whole = follow_last ? realpath(path, NULL) : NULL;
    if (whole || strcmp(path, ".") == 0 || strcmp(path, "/") == 0)
        return whole ?: string_copy(path);

    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *parent =
        slash ? slice_copy((struct slice){path, (size_t)MAX(slash - path, 1)}) : string_copy(".");

    replace(&parent, resolve(parent, true));
    if (*name && strcmp(name, ".") != 0)
        replace(&parent, string_format("%s/%s", strcmp(parent, "/") == 0 ? "" : parent, name));
    return parent;
}

static void make_absolute(char **path, bool follow_last) {
    if (*path)
        replace(path, resolve(*path, follow_last));
}

static const char *environment(const char *name) {
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* mount(8) may leave root's HOME to a daemon that runs as someone else. */
static const char *find_home(void) {
    const char *home = environment("HOME");
    bool is_foreign = home && access(home, W_OK) < 0 && errno == EACCES;
    const struct passwd *user = home && !is_foreign ? NULL : getpwuid(geteuid());

    return user ? user->pw_dir : home;
}

char *engine_options_user_folder(const char *variable, const char *in_home) {
    const char *base = environment(variable);

    if (base && *base == '/')
        return string_format("%s/rddfs", base);
    base = find_home();
    return base ? string_format("%s/%s/rddfs", base, in_home) : NULL;
}

bool engine_options_find_cache(struct engine_options *options, struct error *error) {
    if (!options->cache_dir)
        options->cache_dir = engine_options_user_folder("XDG_CACHE_HOME", ".cache");
    if (!options->cache_dir)
        return error_set(error, EINVAL, "there is no home for the cache; give --cache-dir");
    make_absolute(&options->cache_dir, true);
    return true;
}

static bool is_program(const char *path) {
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static char *search_path(const char *name) {
    char *folders = string_copy(environment("PATH") ?: "/usr/bin:/bin"), *rest = folders;
    char *found = NULL;

    for (char *folder; !found && (folder = strsep(&rest, ":"));) {
        found = string_format("%s/%s", *folder ? folder : ".", name);
        if (!is_program(found))
            replace(&found, NULL);
    }
    free(folders);
    return found;
}

/* That of the virtual environment in which pip has put the library, or NULL. For free(). */
static char *python_beside(const char *library) {
    char *marker = string_format("%s/../../pyvenv.cfg", library);
    char *python = access(marker, F_OK) == 0 ? string_format("%s/../../bin/python", library) : NULL;

    free(marker);
    return python;
}

static bool find_python(struct engine_options *options, struct error *error) {
    if (!options->python && !environment("PYSPARK_PYTHON"))
        options->python = python_beside(options->library);

    const char *name = options->python ?: environment("PYSPARK_PYTHON") ?: RDDFS_PYTHON;
    char *path = strchr(name, '/') ? string_copy(name) : search_path(name);

    if (!path || !is_program(path)) {
        free(path);
        return error_set(error, ENOENT,
                         "cannot run %s; name a Python with --python or $PYSPARK_PYTHON", name);
    }

    /* A virtual environment's python is a link, and finds its packages by where the link is. */
    make_absolute(&path, false);
    replace(&options->python, path);
    return true;
}

static bool find_library(struct engine_options *options, struct error *error) {
    if (options->library)
        return true;

    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_system(error, "cannot find this program through /proc/self/exe");

    *strrchr(program, '/') = '\0';
    options->library = string_format("%s/../lib/rddfs", program);
    make_absolute(&options->library, true);
    free(program);
    return access(options->library, X_OK) == 0 ||
           error_system(error, "rddfs is not fully built or installed: %s", options->library);
}

static bool find_py_files(struct engine_options *options, struct error *error) {
    vector_each (path, &options->py_files) {
        if (access(*path, R_OK) != 0)
            return error_system(error, "--py-files: %s", *path);
        make_absolute(path, false);
    }
    return true;
}

/* Of the filesystem that holds a folder, or will once it is made. */
static uint64_t free_space(const char *folder) {
    char *path = string_copy(folder);
    struct statvfs status = {0};

    for (char *slash; statvfs(*path ? path : "/", &status) != 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    free(path);
    return (uint64_t)status.f_bavail * status.f_frsize;
}

static void fit_resources(struct engine_options *options) {
    struct resources resources = resources_measure();

    options->workers = options->workers ?: MIN(resources.cores, MOST_WORKERS);
    options->parallelism = options->parallelism ?: resources.cores;
    options->task_memory =
        options->task_memory ?: resources.memory / MEMORY_SHARE / options->workers;
    if (options->cache_memory == SIZE_NOT_GIVEN)
        options->cache_memory = resources.memory / MEMORY_SHARE;
    if (options->cache_disk == SIZE_NOT_GIVEN)
        options->cache_disk = free_space(options->cache_dir) / DISK_SHARE;
}

bool engine_options_finish(struct engine_options *options, struct error *error) {
    options->start_folder = options->start_folder ?: getcwd(NULL, 0);
    options->source = options->source ?: string_copy(".");
    make_absolute(&options->source, true);
    make_absolute(&options->ctl, true);
    make_absolute(&options->mountpoint, true);
    if (*options->source != '/')
        return error_set(error, ENOENT, "the working folder is gone; change to one that exists");

    if (!engine_options_find_cache(options, error) || !find_library(options, error) ||
        !find_python(options, error) || !find_py_files(options, error))
        return false;
    fit_resources(options);
    return true;
}
