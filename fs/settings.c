#include "settings.h"

#include <fnmatch.h>
#include <getopt.h>

#include "base/buffer.h"

/* An option that only a mount has. The others are in engine_option_table. */
struct mount_option {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *help;
    void (*set)(struct settings *settings, const char *value);
};

static void set_ctl(struct settings *settings, const char *value) {
    free(settings->engine.ctl);
    settings->engine.ctl = string_copy(value);
}

static void add_lister(struct settings *settings, const char *value) {
    vector_push(&settings->sizes.listers, string_copy(value));
}

static void add_streamer(struct settings *settings, const char *value) {
    vector_push(&settings->sizes.streamers, string_copy(value));
}

static void set_exact_sizes(struct settings *settings, const char *value) {
    (void)value;
    size_policy_release(&settings->sizes);
}

static void set_quiet(struct settings *settings, const char *value) {
    (void)value;
    settings->is_quiet = true;
}

static const struct mount_option mount_options[] = {
    {"ctl", "DIR", "where scripts are kept (under $XDG_DATA_HOME/rddfs)", set_ctl},
    {"lister", "NAME", "show this program 0 for a size not yet known, as ls is", add_lister},
    {"streamer", "NAME", "let this program read before the size is known, as cat may",
     add_streamer},
    {"exact-sizes", NULL, "give every program true sizes, even if that computes", set_exact_sizes},
    {"quiet", NULL, "do not write why a read failed to the reader's terminal", set_quiet},
    {0},
};

/* FUSE's options under which the kernel would ask for sizes, or cut reads, behind our back. */
static const char *const unfit_fuse_options[] = {"default_permissions", "max_read"};

/* These are addressed to mount(8) and systemd, and mean nothing to a filesystem. */
static const char fstab_options[] =
    "@(defaults|?(no)@(auto|user|users|fail)|owner|group|_netdev|comment|[xX]-*)";

void settings_init(struct settings *settings) {
    *settings = (struct settings){.action = ACTION_MOUNT};
    engine_options_init(&settings->engine);
    size_policy_init(&settings->sizes);
}

void settings_release(struct settings *settings) {
    engine_options_release(&settings->engine);
    size_policy_release(&settings->sizes);
    free(settings->fuse_options);
}

void settings_print_help(void) {
    enum {
        HELP_COLUMN = 24
    };

    printf("Usage: rddfs [OPTIONS] SOURCE MOUNTPOINT\n"
           "Mounts the files of SOURCE as datasets. A PySpark script saved as ctl/NAME.py\n"
           "in the mount defines the file NAME, which is computed when it is read.\n"
           "Unmount with: fusermount3 -u MOUNTPOINT\n"
           "\n"
           "  -f                    stay in the foreground\n"
           "  -o OPTION[,OPTION]    FUSE's mount options, and those below without dashes\n");
    for (const struct mount_option *option = mount_options; option->name; option++) {
        int width = printf("  --%s %s", option->name, option->argument ?: "");

        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    engine_options_print_help(stdout);
    printf("  -h, --help            show this text\n"
           "  -V, --version         show the version\n"
           "\n"
           "See rddfs(1), and rddfs(7) for the layout and for scripts.\n");
}

static const struct mount_option *find_mount_option(const char *name) {
    for (const struct mount_option *option = mount_options; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

static const struct engine_option *find_engine_option(const char *name) {
    for (const struct engine_option *option = engine_option_table; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

/* The name must be in one of the two tables. */
static bool set_option(struct settings *settings, const char *name, const char *value,
                       struct error *error) {
    const struct mount_option *own = find_mount_option(name);
    const struct engine_option *shared = find_engine_option(name);
    const char *argument = own ? own->argument : shared->argument;

    if (argument && (!value || !*value))
        return error_set(error, EINVAL, "--%s needs a value: %s", name, argument);
    if (!argument && value)
        return error_set(error, EINVAL, "--%s takes no value", name);
    if (!own)
        return shared->set(&settings->engine, value, error);
    own->set(settings, value);
    return true;
}

static bool add_fuse_option(struct settings *settings, const char *name, const char *item,
                            struct error *error) {
    for (size_t i = 0; i < COUNT_OF(unfit_fuse_options); i++)
        if (strcmp(name, unfit_fuse_options[i]) == 0)
            return error_set(error, EINVAL, "-o %s does not suit files of unknown size", name);
    if (fnmatch(fstab_options, name, FNM_EXTMATCH) == 0)
        return true;
    if (fuse_opt_add_opt_escaped(&settings->fuse_options, item) != 0)
        return error_system(error, "-o %s", name);
    return true;
}

/* NAME or NAME=VALUE. As is usual in fstab, a name of ours may have _ for each dash. */
static bool take_item(struct settings *settings, const char *item, struct error *error) {
    size_t length = strcspn(item, "=");
    char *name = slice_copy((struct slice){item, length});
    char *dashed = string_copy(name);
    bool taken;

    for (char *underscore = dashed; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    if (find_mount_option(dashed) || find_engine_option(dashed))
        taken = set_option(settings, dashed, item[length] ? item + length + 1 : NULL, error);
    else
        taken = add_fuse_option(settings, name, item, error);
    free(dashed);
    free(name);
    return taken;
}

/* Commas part the items, and a backslash makes the next character an ordinary one. */
static bool take_list(struct settings *settings, const char *list, struct error *error) {
    struct buffer item = {0};
    bool taken = true;

    while (taken && *list) {
        for (item.size = 0; *list && *list != ','; list++) {
            list += list[0] == '\\' && list[1];
            buffer_append_byte(&item, *list);
        }
        list += *list == ',';
        taken = !item.size || take_item(settings, buffer_string(&item), error);
    }
    buffer_release(&item);
    return taken;
}

enum {
    OPTION_FROM_TABLE = 256
};

static struct option long_option(const char *name, const char *argument) {
    return (struct option){name, argument ? required_argument : no_argument, NULL,
                           OPTION_FROM_TABLE};
}

/* For getopt_long(), and then free(). */
static struct option *long_options(void) {
    VECTOR(struct option) all = {0};

    for (const struct mount_option *option = mount_options; option->name; option++)
        vector_push(&all, long_option(option->name, option->argument));
    for (const struct engine_option *option = engine_option_table; option->name; option++)
        vector_push(&all, long_option(option->name, option->argument));
    vector_push(&all, (struct option){"foreground", no_argument, NULL, 'f'});
    vector_push(&all, (struct option){"help", no_argument, NULL, 'h'});
    vector_push(&all, (struct option){"version", no_argument, NULL, 'V'});
    vector_push(&all, (struct option){0});
    return all.items;
}

/* `word` is the argument that getopt last finished with. */
static bool take_option(struct settings *settings, int found, const char *name, const char *word,
                        struct error *error) {
    switch (found) {
    case OPTION_FROM_TABLE:
        return set_option(settings, name, optarg, error);
    case 'o':
        return take_list(settings, optarg, error);
    case 'f':
        settings->foreground = true;
        return true;
    case 'h':
        settings->action = ACTION_HELP;
        return true;
    case 'V':
        settings->action = ACTION_VERSION;
        return true;
    case ':':
        return error_set(error, EINVAL, "%s needs a value", word);
    default:
        if (optopt > 0 && optopt < OPTION_FROM_TABLE)
            return error_set(error, EINVAL, "there is no option -%c", optopt);
        return error_set(error, EINVAL, "there is no option %s", word);
    }
}

bool settings_parse(struct settings *settings, int count, char **arguments, struct error *error) {
    struct option *options = long_options();
    bool taken = true;
    int index = 0;

    for (int found;
         taken && (found = getopt_long(count, arguments, ":fo:hV", options, &index)) > 0;)
        taken = take_option(settings, found, options[index].name, arguments[optind - 1], error);
    free(options);
    if (!taken || settings->action != ACTION_MOUNT)
        return taken;

    if (count - optind != 2)
        return error_set(error, EINVAL, "give two folders, SOURCE and MOUNTPOINT");
    settings->engine.source = string_copy(arguments[optind]);
    settings->engine.mountpoint = string_copy(arguments[optind + 1]);
    return true;
}
