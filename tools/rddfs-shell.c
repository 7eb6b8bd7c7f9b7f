/*
 * rddfs-shell: a Python prompt with `sc` ready. That Python calls rddfs.context(), which like any
 * other starts this program again, with --serve, to be its engine.
 */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/file.h"
#include "command_line.h"
#include "engine.h"

enum {
    OPTION_SERVE = FIRST_OWN_OPTION
};

static const char boot[] = "import sys; sys.path.insert(0, sys.argv.pop(1)); import rddfs; "
                           "del sys.path[0]; from rddfs.interactive import prompt; prompt.main()";

static void take_socket(void *socket, int code, const char *value) {
    (void)code;
    *(int *)socket = (int)strtol(value, NULL, 10);
}

static const struct command command = {
    .name = "rddfs-shell",
    .help = "usage: rddfs-shell [OPTIONS]\n\n"
            "Starts a Python prompt with sc ready: IPython's, if that is installed.\n\n",
    .has_datasets = true,
    .options = (const struct option[]){{"serve", required_argument, NULL, OPTION_SERVE}, {0}},
    .take = take_socket,
};

static bool configure(const struct command_line *line, struct engine_options *options,
                      struct error *error) {
    return command_line_apply_in(line, line->folder ?: ".", options, error) &&
           (!options->master ||
            error_set(error, EINVAL,
                      "a prompt or a context cannot compute on the cluster %s; give the master "
                      "local[*], or use rddfs-cat",
                      options->master));
}

/* The client hears why, if there is no engine for it. */
static void serve(int socket, struct engine *engine, struct error *error) {
    struct message greeting = {0};

    if (engine)
        message_start(&greeting, MESSAGE_REPLY);
    else
        message_put_error(&greeting, error);
    if (channel_send(socket, &greeting, error) && engine)
        engine_serve_client(engine, socket);
    if (engine)
        engine_free(engine);
    message_release(&greeting);
}

static void start_prompt(const struct engine_options *options, char **given, struct error *error) {
    char *start[] = {options->python, "-c", (char *)boot, options->library};
    VECTOR(char *) arguments = {0};

    for (size_t i = 0; i < COUNT_OF(start); i++)
        vector_push(&arguments, start[i]);
    do
        vector_push(&arguments, *given);
    while (*given++);

    execv(options->python, arguments.items);
    error_format_system(error, "cannot run %s", options->python);
    vector_release(&arguments);
}

int main(int argc, char **argv) {
    struct engine_options options;
    struct command_line line;
    struct error error;
    int socket = -1, status = EXIT_SUCCESS;

    file_fill_standard_streams();
    engine_options_init(&options);
    bool understood =
        command_line_parse(&line, &command, &socket, argc, argv, &error) &&
        (line.is_answered || !*line.operands ||
         error_set(&error, EINVAL, "to work in the folder %s, give it to -C", *line.operands));

    if (socket >= 0) {
        fcntl(socket, F_SETFD, FD_CLOEXEC);
        signal(SIGPIPE, SIG_IGN);
        file_raise_limit();
        bool configured = understood && configure(&line, &options, &error);
        serve(socket, configured ? engine_new(&options, &error) : NULL, &error);
    } else if (!understood || !line.is_answered) {
        if (understood && configure(&line, &options, &error))
            start_prompt(&options, argv + 1, &error);
        fprintf(stderr, "rddfs-shell: %s\n", error.message);
        status = understood ? EXIT_FAILURE : EXIT_USAGE;
    }
    command_line_release(&line);
    engine_options_release(&options);
    return status;
}
