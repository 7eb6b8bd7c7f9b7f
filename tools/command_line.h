/* What the commands that run an engine share: their options, and the folders that they work in. */
#pragma once

#include <getopt.h>

#include "options.h"

enum {
    EXIT_USAGE = 2,
    FIRST_OWN_OPTION = 256 /* for the codes of those that have no letter */
};

struct command {
    const char *name;
    const char *help;  /* down to its own options */
    bool has_datasets; /* it takes -C and --ctl */

    /* Its own options, as getopt_long() takes them, or NULL. */
    const char *letters;
    const struct option *options;
    void (*take)(void *context, int code, const char *value);
};

struct command_line {
    const char *folder, *ctl; /* NULL unless given */
    VECTOR(struct given_option {
        const struct engine_option *option;
        const char *value;
    })
    given;
    char **operands;  /* end with NULL */
    bool is_answered; /* help or the version was all it took */
};

/* Reads the options before the first operand. Every error is one of usage. Release it either way.
 */
bool command_line_parse(struct command_line *line, const struct command *command, void *context,
                        int argc, char **argv, struct error *error);
void command_line_release(struct command_line *line);

/* Sets the options that were given, and finishes them. */
bool command_line_apply(const struct command_line *line, struct engine_options *options,
                        struct error *error);

/* The same for a transient engine in `folder`, which is a source folder or lies in a mount. */
bool command_line_apply_in(const struct command_line *line, const char *folder,
                           struct engine_options *options, struct error *error);
