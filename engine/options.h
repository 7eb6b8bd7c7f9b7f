/* The settings that the commands share, and their defaults. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/vector.h"

#define RDDFS_VERSION "0.3.0"

/* A digest of the sources and flags that this build was made from. The Makefile defines it. */
extern const char rddfs_build_id[];

/* What a script reads as the input "-". */
struct piped_input {
    /* Gives a folder that has it as a file of that name, or fails. Any thread may call. */
    const char *(*save)(struct piped_input *input, struct error *error);
    _Atomic bool was_read;
};

struct engine_options {
    char *source;     /* the working folder of scripts */
    char *ctl;        /* NULL for rddfs-submit, which has no datasets and keeps nothing */
    char *mountpoint; /* NULL without a mount */
    char *script;     /* NULL, or a file outside ctl that defines each name with a leading dot */
    struct piped_input *input; /* or NULL */
    bool is_transient; /* it serves one command, whose standard error its scripts print to */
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

/* Fills in `ctl`, unless it was given. The source folder must exist. */
bool engine_options_find_ctl(struct engine_options *options, struct error *error);

/* For free(): the rddfs mount in which a path without links lies, or NULL. Asks it nothing. */
char *engine_mount_around(const char *path, bool *is_own);

/* Appends a mount's sys/options. */
struct buffer;
void engine_options_describe(const struct engine_options *options, struct buffer *out);

/* Takes a mount's folders and options. This process gets its locale, time zone and PYTHON*. */
bool engine_options_adopt(struct engine_options *options, const char *mountpoint,
                          struct error *error);
