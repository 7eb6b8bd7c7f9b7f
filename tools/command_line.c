#include "command_line.h"

#include <string.h>
#include <sys/stat.h>

enum {
    OPTION_CTL = 2 * FIRST_OWN_OPTION,
    FIRST_SHARED_OPTION
};

static struct option *long_options_new(const struct command *command) {
    VECTOR(struct option) all = {0};
    int code = FIRST_SHARED_OPTION;

    for (const struct option *own = command->options; own && own->name; own++)
        vector_push(&all, *own);
    for (const struct engine_option *shared = engine_option_table; shared->name; shared++)
        vector_push(&all, (struct option){shared->name, shared->argument != NULL, NULL, code++});
    if (command->has_datasets)
        vector_push(&all, (struct option){"ctl", required_argument, NULL, OPTION_CTL});
    vector_push(&all, (struct option){"help", no_argument, NULL, 'h'});
    vector_push(&all, (struct option){"version", no_argument, NULL, 'V'});
    vector_push(&all, (struct option){0});
    return all.items;
}

static void print_help(const struct command *command) {
    fputs(command->help, stdout);
    if (command->has_datasets)
        puts("  -C DIR                the source folder, or a mountpoint (the working folder)\n"
             "  --ctl DIR             where scripts are kept (as for a mount of that folder)");
    engine_options_print_help(stdout);
}

/* It is set later, on top of a mount's options, so here it is only tried. */
static bool take_shared(struct command_line *line, const struct engine_option *option,
                        struct error *error) {
    struct engine_options trial;

    engine_options_init(&trial);
    bool valid = option->set(&trial, optarg, error);
    engine_options_release(&trial);
    vector_push(&line->given, (struct given_option){option, optarg});
    return valid;
}

bool command_line_parse(struct command_line *line, const struct command *command, void *context,
                        int argc, char **argv, struct error *error) {
    struct option *options = long_options_new(command);
    char *letters =
        string_format("+:hV%s%s", command->has_datasets ? "C:" : "", command->letters ?: "");
    bool valid = true;

    *line = (struct command_line){0};
    for (int code; valid && !line->is_answered &&
                   (code = getopt_long(argc, argv, letters, options, NULL)) > 0;) {
        line->is_answered = code == 'h' || code == 'V';
        if (code == 'h')
            print_help(command);
        else if (code == 'V')
            printf("%s " RDDFS_VERSION "\n", command->name);
        else if (code == 'C')
            line->folder = optarg;
        else if (code == OPTION_CTL)
            line->ctl = optarg;
        else if (code >= FIRST_SHARED_OPTION)
            valid = take_shared(line, &engine_option_table[code - FIRST_SHARED_OPTION], error);
        else if (code != ':' && code != '?')
            command->take(context, code, optarg);
        else
            valid = error_set(error, EINVAL, "%s %s (see --help)", argv[optind - 1],
                              code == ':' ? "needs a value" : "is not an option");
    }
    line->operands = argv + optind;
    free(letters);
    free(options);
    return valid;
}

void command_line_release(struct command_line *line) {
    vector_release(&line->given);
}

bool command_line_apply(const struct command_line *line, struct engine_options *options,
                        struct error *error) {
    vector_each (given, &line->given)
        if (!given->option->set(options, given->value, error))
            return false;
    return engine_options_finish(options, error);
}

/* For free(). */
static char *find_folder(const char *option, const char *path, struct error *error) {
    char *real = realpath(path, NULL);
    struct stat status;

    if (real && stat(real, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return real;
        errno = ENOTDIR;
    }
    error_format_system(error, "%s %s", option, path);
    free(real);
    return NULL;
}

/* Its options would have us run the Python, and unpickle the cache, of whoever owns it. */
static bool adopt_any_mount(struct engine_options *options, struct error *error) {
    bool is_own;
    char *mount = engine_mount_around(options->source, &is_own);
    bool adopted =
        !mount ||
        (is_own ? engine_options_adopt(options, mount, error)
                : error_set(error, EACCES, "%s is another user's mount; read its files with cat",
                            mount));

    free(mount);
    return adopted;
}

bool command_line_apply_in(const struct command_line *line, const char *folder,
                           struct engine_options *options, struct error *error) {
    options->is_transient = true;
    options->source = find_folder("cannot work in", folder, error);
    if (!options->source || !adopt_any_mount(options, error))
        return false;

    if (line->ctl) {
        free(options->ctl);
        options->ctl = find_folder("--ctl", line->ctl, error);
        if (!options->ctl)
            return false;
    }
    return engine_options_find_ctl(options, error) && command_line_apply(line, options, error);
}
