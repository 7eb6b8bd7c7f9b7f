/* Scripts and inputs by name, and the files behind them. Nothing here runs a script. */
#pragma once

#include "dataset/engine_state.h"

/* Of a script or an input. */
struct digest target_key(struct target target);

/* For free(): the file that defines a script's dataset, or that an input's dataset reads. */
char *target_path(const struct engine *engine, struct target target);

/* For free(): a file whose contents change at each `drop` of all. Absent until the first. */
char *target_generation_path(const struct engine *engine, struct target target);

/* Whether its file is there. */
bool target_is_defined(const struct engine *engine, struct target target);
