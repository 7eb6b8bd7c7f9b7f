/* rddfs-submit: runs a PySpark program on the engine, without a mount. */
#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "engine.h"

enum {
    EXIT_USAGE = 2,
    FIRST_SHARED_OPTION = 256,
    BAR_WIDTH = 30
};

#define BAR_DELAY (300 * MILLISECOND)
#define BAR_INTERVAL (100 * MILLISECOND)

struct bar {
    struct engine *engine;
    sem_t stop;
};

static void draw_bar(const struct progress *progress) {
    char cells[BAR_WIDTH + 1] = {0};

    memset(cells, ' ', BAR_WIDTH);
    memset(cells, '=', BAR_WIDTH * progress->done / progress->total);

    /* The cursor goes back to the start, so that whatever the program prints overwrites the bar. */
    fprintf(stderr, "\033[K[%s] %" PRIu64 "/%" PRIu64 " %s\r", cells, progress->done,
            progress->total, progress->stage);
}

static void *show_progress(void *argument) {
    struct bar *bar = argument;
    bool drawn = false, stopped = false;

    while (!stopped) {
        struct timespec until = clock_timespec(clock_now() + BAR_INTERVAL);
        struct progress progress;

        stopped = sem_clockwait(&bar->stop, CLOCK_MONOTONIC, &until) == 0;
        bool busy =
            !stopped && engine_progress(bar->engine, &progress) && progress.elapsed > BAR_DELAY;
        if (busy)
            draw_bar(&progress);
        else if (drawn)
            fputs("\033[K", stderr);
        drawn = busy;
    }
    return NULL;
}

/* The terminal's Ctrl-C reaches the program too, which may want to handle it. Any other is ours. */
static void on_interrupt(int number, siginfo_t *information, void *context) {
    (void)context;
    if (information->si_code != SI_KERNEL) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void prepare_process(void) {
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    file_raise_limit();
}

static bool run(struct engine_options *options, char *const *arguments, int *status,
                struct error *error) {
    options->source = getcwd(NULL, 0);
    if (!options->source)
        return error_system(error, "cannot find the working directory");

    prepare_process();
    struct bar bar = {0};
    if (!engine_options_finish(options, error) || !(bar.engine = engine_new(options, error)))
        return false;

    pthread_t thread;
    sem_init(&bar.stop, 0, 0);
    bool has_bar = isatty(STDERR_FILENO) && pthread_create(&thread, NULL, show_progress, &bar) == 0;
    bool ran = engine_submit(bar.engine, arguments, status, error);
    if (has_bar) {
        sem_post(&bar.stop);
        pthread_join(thread, NULL);
    }
    sem_destroy(&bar.stop);
    engine_free(bar.engine);
    return ran;
}

static void print_help(void) {
    puts("usage: rddfs-submit [OPTIONS] SCRIPT [ARGS]\n\n"
         "Runs a PySpark RDD program. A last expression with a value goes to standard output.\n");
    engine_options_print_help(stdout);
}

static struct option *flags_new(void) {
    VECTOR(struct option) flags = {0};
    int code = FIRST_SHARED_OPTION;

    for (const struct engine_option *shared = engine_option_table; shared->name; shared++)
        vector_push(&flags, (struct option){shared->name, shared->argument != NULL, NULL, code++});
    vector_push(&flags, (struct option){"help", no_argument, NULL, 'h'});
    vector_push(&flags, (struct option){"version", no_argument, NULL, 'V'});
    vector_push(&flags, (struct option){0});
    return flags.items;
}

/* Reads the options before SCRIPT. `answered` means that help or the version was all it took. */
static bool parse(int argc, char **argv, struct engine_options *options, bool *answered,
                  struct error *error) {
    struct option *flags = flags_new();
    bool valid = true;

    for (int code;
         valid && !*answered && (code = getopt_long(argc, argv, "+:hV", flags, NULL)) > 0;) {
        *answered = code == 'h' || code == 'V';
        if (code == 'h')
            print_help();
        else if (code == 'V')
            puts("rddfs-submit " RDDFS_VERSION);
        else if (code >= FIRST_SHARED_OPTION)
            valid = engine_option_table[code - FIRST_SHARED_OPTION].set(options, optarg, error);
        else
            valid = error_set(error, EINVAL, "%s %s (see --help)", argv[optind - 1],
                              code == ':' ? "needs a value" : "is not an option");
    }
    free(flags);
    if (valid && !*answered && optind == argc)
        return error_set(error, EINVAL, "name a script to run (see --help)");
    return valid;
}

int main(int argc, char **argv) {
    struct engine_options options;
    struct error error;
    bool answered = false;
    int status = EXIT_SUCCESS;

    engine_options_init(&options);
    bool understood = parse(argc, argv, &options, &answered, &error);
    if (!understood || (!answered && !run(&options, argv + optind, &status, &error))) {
        fprintf(stderr, "rddfs-submit: %s\n", error.message);
        status = understood ? EXIT_FAILURE : EXIT_USAGE;
    }
    engine_options_release(&options);
    return status;
}
