/*
 * Generations make a script compute anew though neither it nor its inputs have changed. Each is a
 * random digest that salts the keys of the script's steps, so older entries are no longer found,
 * and leave the cache in their turn. `drop` of all starts one.
 */
#pragma once

#include "dataset/version.h"

/* For the version's script, and for any other that starts with the same steps. */
bool generation_drop(struct version *version, struct error *error);

/* Zero unless the script was dropped. The version watches for the next drop. */
struct digest generation_of_script(struct version *version);

/* Zero unless a script that had this step was dropped. Its plan digest must be set. */
struct digest generation_of_step(const struct engine *engine, const struct step *step);
