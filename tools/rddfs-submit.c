/* rddfs-submit: runs a PySpark program on the engine, without a mount. */
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "command_line.h"
#include "progress_bar.h"

static const struct command command = {
    .name = "rddfs-submit",
    .help =
        "usage: rddfs-submit [OPTIONS] SCRIPT [ARGS]\n\n"
        "Runs a PySpark RDD program. A last expression with a value goes to standard output.\n\n",
};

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

static bool run(const struct command_line *line, struct engine_options *options, int *status,
                struct error *error) {
    options->source = getcwd(NULL, 0);
    if (!options->source)
        return error_system(error, "cannot find the working directory");

    prepare_process();
    struct engine *engine = NULL;
    if (!command_line_apply(line, options, error) || !(engine = engine_new(options, error)))
        return false;

    struct progress_bar *bar = progress_bar_start(engine, NULL, NULL);
    bool ran = engine_submit(engine, line->operands, status, error);
    progress_bar_stop(bar);
    engine_free(engine);
    return ran;
}

int main(int argc, char **argv) {
    struct engine_options options;
    struct command_line line;
    struct error error;
    int status = EXIT_SUCCESS;

    engine_options_init(&options);
    bool understood = command_line_parse(&line, &command, NULL, argc, argv, &error) &&
                      (line.is_answered || *line.operands ||
                       error_set(&error, EINVAL, "name a script to run (see --help)"));
    if (!understood || (!line.is_answered && !run(&line, &options, &status, &error))) {
        fprintf(stderr, "rddfs-submit: %s\n", error.message);
        status = understood ? EXIT_FAILURE : EXIT_USAGE;
    }
    command_line_release(&line);
    engine_options_release(&options);
    return status;
}
