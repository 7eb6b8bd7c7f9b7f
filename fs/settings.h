/* The command line of rddfs. */
#pragma once

#include "libfuse.h"
#include "options.h"
#include "sizes.h"

struct settings {
    enum action {
        ACTION_MOUNT,
        ACTION_HELP,
        ACTION_VERSION
    } action;
    bool foreground;
    bool is_quiet; /* towards readers' terminals */
    struct engine_options engine;
    struct size_policy sizes;
    char *fuse_options; /* those from -o that are not ours, as libfuse takes them; or NULL */
};

void settings_init(struct settings *settings);
void settings_release(struct settings *settings);

/* Looks at no file. Every error is one of usage. */
bool settings_parse(struct settings *settings, int count, char **arguments, struct error *error);

void settings_print_help(void);
