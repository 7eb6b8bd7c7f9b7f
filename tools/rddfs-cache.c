/* Looks after the disk cache. It keeps to the mounts' own locking, so they may be running. */
#include <getopt.h>
#include <inttypes.h>
#include <unistd.h>

#include "cache/disk_tier.h"
#include "cache/folder.h"
#include "cache/journal.h"
#include "options.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] = "Usage: rddfs-cache [--cache-dir DIR] info|verify|clear\n"
                            "Looks after the disk cache of rddfs, also while it is in use.\n"
                            "\n"
                            "  info             say where the cache is and how much it holds\n"
                            "  verify           check every entry, and remove the damaged ones\n"
                            "  clear            remove every entry\n"
                            "\n"
                            "  --cache-dir DIR  the cache ($XDG_CACHE_HOME/rddfs)\n"
                            "  -h, --help       show this help\n"
                            "  -V, --version    show the version\n";

struct findings {
    const char *folder, *journal;
    struct disk_tier_survey survey;
};

static bool clear_notes(const struct findings *findings, struct error *error) {
    return journal_clear(findings->journal) ||
           error_system(error, "cannot remove %s", findings->journal);
}

static bool finish_info(const struct findings *findings, struct error *error) {
    (void)error;
    printf("folder: %s\nformat: %d\n", findings->folder, CACHE_FORMAT);
    printf("entries: %" PRIu64 "\nbytes: %" PRIu64 "\nnote_bytes: %" PRIu64 "\n",
           findings->survey.entries, findings->survey.bytes, journal_bytes(findings->journal));
    return true;
}

static bool finish_verify(const struct findings *findings, struct error *error) {
    bool notes_damaged = journal_is_damaged(findings->journal);
    uint64_t damaged = findings->survey.removed + notes_damaged;

    if (notes_damaged && !clear_notes(findings, error))
        return false;
    printf("entries: %" PRIu64 "\ndamaged: %" PRIu64 "\n", findings->survey.entries, damaged);
    return !damaged || error_set(error, EIO, "what was damaged is removed, and will be recomputed");
}

static bool finish_clear(const struct findings *findings, struct error *error) {
    printf("removed: %" PRIu64 "\nbytes: %" PRIu64 "\n", findings->survey.removed,
           findings->survey.bytes);
    return clear_notes(findings, error);
}

static const struct command {
    const char *name;
    enum disk_tier_action action;
    bool (*finish)(const struct findings *findings, struct error *error);
} commands[] = {
    {"info", DISK_TIER_COUNT, finish_info},
    {"verify", DISK_TIER_VERIFY, finish_verify},
    {"clear", DISK_TIER_CLEAR, finish_clear},
};

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

static bool run(const struct command *command, const char *folder, struct error *error) {
    /* A cache that was never made is an empty one. */
    if ((access(folder, F_OK) == 0 || errno != ENOENT) && !cache_folder_check(folder, error))
        return false;

    struct disk_tier *disk_tier = disk_tier_new(folder, UINT64_MAX);
    char *journal = journal_path(folder);
    struct findings findings = {.folder = folder, .journal = journal};
    bool done = disk_tier_survey(disk_tier, command->action, &findings.survey, error) &&
                command->finish(&findings, error);

    free(journal);
    disk_tier_free(disk_tier);
    return done;
}

/* Gives the command to run, or NULL and the status to exit with. */
static const struct command *parse(int count, char **arguments, struct engine_options *options,
                                   int *status) {
    static const struct option known[] = {{"cache-dir", required_argument, NULL, 'c'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'},
                                          {0}};

    *status = EXIT_USAGE;
    for (int option; (option = getopt_long(count, arguments, "hV", known, NULL)) != -1;) {
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? usage : "rddfs-cache " RDDFS_VERSION "\n", stdout);
            *status = EXIT_SUCCESS;
        }
        if (option != 'c')
            return NULL;
        if (!*optarg) {
            fputs("rddfs-cache: --cache-dir takes a path\n", stderr);
            return NULL;
        }
        free(options->cache_dir);
        options->cache_dir = string_copy(optarg);
    }

    const struct command *command = optind + 1 == count ? find_command(arguments[optind]) : NULL;
    if (!command)
        fputs("rddfs-cache: give one of info, verify and clear; see --help\n", stderr);
    return command;
}

int main(int count, char **arguments) {
    struct engine_options options;
    struct error error;
    int status;

    engine_options_init(&options);
    const struct command *command = parse(count, arguments, &options, &status);
    if (command) {
        bool done =
            engine_options_find_cache(&options, &error) && run(command, options.cache_dir, &error);

        done = (fflush(stdout) == 0 || error_system(&error, "cannot write the report")) && done;
        if (!done)
            fprintf(stderr, "rddfs-cache: %s\n", error.message);
        status = done ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    engine_options_release(&options);
    return status;
}
