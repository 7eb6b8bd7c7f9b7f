/* The names that make up the mount's layout, and the work on paths that goes with them. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define MOUNT_SUBTYPE "rddfs"
#define CTL_FOLDER "ctl"
#define INPUTS_FOLDER "in"
#define SYSTEM_FOLDER "sys"
#define STEPS_FOLDER "steps"
#define ARGUMENTS_FOLDER "args"
#define DATASET_SUFFIX ".rdd"

/* What comes before the suffix, for free(); NULL if the name ends otherwise or has nothing else. */
char *name_without(const char *name, const char *suffix);

/* Accepts decimal digits and nothing else. A number too large becomes the largest. */
bool name_to_number(const char *name, uint64_t *number);

/* Whether one canonical path is the other, or lies below it. */
bool path_is_within(const char *path, const char *folder);
