/* Scripts and inputs by name, and the files behind them. Nothing here runs a script. */
#pragma once

#include "dataset/engine_state.h"

enum language {
    LANGUAGE_PYTHON,
    LANGUAGE_SHELL,
    LANGUAGE_SQL,
    LANGUAGES
};

/* Of a script or an input. */
struct digest target_key(struct target target);

/* A script target's NAME, without its arguments. */
static inline struct slice target_script_name(const char *target_name) {
    return (struct slice){target_name, strcspn(target_name, "/")};
}

static inline bool target_has_arguments(struct target target) {
    return target.kind == TARGET_SCRIPT && strchr(target.name, '/');
}

/* Appends them, each for free(). */
struct arguments {
    VECTOR(char *) all;
};

void target_list_arguments(struct target target, struct arguments *arguments);

/* For free(): the file that would define a script's dataset in this language. */
char *target_script_path(const struct engine *engine, struct target target, enum language language);

/* For free(): the file that defines a script's dataset, or that an input's dataset reads. */
char *target_path(const struct engine *engine, struct target target);

/* For free(): the name of a dataset that is this one with an ending, or without its own; or NULL.
 */
char *target_find_namesake(const struct engine *engine, const char *name);

/* Whether its file is there, in this language or in any. */
bool target_is_written_in(const struct engine *engine, struct target target,
                          enum language language);
bool target_is_defined(const struct engine *engine, struct target target);
