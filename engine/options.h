/* The settings that rddfs and rddfs-submit share, and their defaults. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/vector.h"

#define RDDFS_VERSION "0.3.0"

/* A digest of the sources and flags that this build was made from. The Makefile defines it. */
extern const char rddfs_build_id[];

struct engine_options {
    char *source;     /* the working folder of scripts */
    char *ctl;        /* NULL without a mount */
    char *mountpoint; /* NULL without a mount */
    char *cache_dir;
    char *python;
    char *start_folder; /* the command's working folder, or NULL if that is gone */
    char *master;       /* NULL for the built-in engine */
    char *library;      /* our Python packages, found beside the executable */
    uint64_t cache_memory, cache_disk, task_memory;
    unsigned workers, parallelism;
    bool native;
    bool stores; /* without being asked; and skips stored blocks that cannot match */
    VECTOR(char *) py_files;
    VECTOR(char *) live; /* globs */
    VECTOR(char *) conf; /* KEY=VALUE */
};

void engine_options_init(struct engine_options *options);
void engine_options_release(struct engine_options *options);

/* One row per shared option, for each command to build its parser and its help from. */
struct engine_option {
    const char *name;     /* without dashes */
    const char *argument; /* such as "SIZE"; NULL for a switch */
    const char *help;
    bool (*set)(struct engine_options *options, const char *value, struct error *error);
};

extern const struct engine_option engine_option_table[]; /* ends with a NULL name */

void engine_options_print_help(FILE *out);

/* Fills in what was not given from the machine and its cgroup, and makes every path absolute. */
bool engine_options_finish(struct engine_options *options, struct error *error);

/* Ours within the folder that an XDG variable names, or within its default. NULL without a home. */
char *engine_options_user_folder(const char *variable, const char *in_home);

/* Fills in `cache_dir` alone, for a command that runs no engine. */
bool engine_options_find_cache(struct engine_options *options, struct error *error);
