/*
 * Generations make a script compute anew though neither it nor its inputs have changed. Each is a
 * random digest that salts the keys of the script's steps, so older entries are no longer found,
 * and leave the cache in their turn. `drop` of all starts one, and so does sc.expire().
 */
#pragma once

#include "dataset/version.h"

/* For the version's script, and for any other that starts with the same steps. */
bool generation_drop(struct version *version, struct error *error);

/* Zero unless the script was dropped. The version watches for the next drop. */
struct digest generation_of_script(struct version *version);

/* Zero unless a script that had this step was dropped. Its plan digest must be set. */
struct digest generation_of_step(const struct engine *engine, const struct step *step);

struct timed_generation {
    struct digest salt;
    int64_t born; /* nanoseconds since 1970 */
};

/* The target's last one if that is at most `lifetime` old, in this mount or not; else a new one. */
struct timed_generation generation_within(struct engine *engine, struct target target,
                                          int64_t lifetime);
