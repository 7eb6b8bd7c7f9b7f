/* The latest version of each dataset: which one may serve an open, and when to start another. */
#pragma once

#include "dataset/version.h"

struct version_demand {
    enum depth depth;
    struct waiter *waiter;
    int64_t patience; /* if not 0: settle for what a script has done once it is this old */
    struct pass_step pass;
    struct streaming *followed;
    bool anew; /* run the script, even if a version is current */
};

/* The current version, run as far as asked. Fails only if the waiter or the engine stops. */
struct version *catalog_get(struct engine *engine, struct target target,
                            struct version_demand demand, struct error *error);

/*
 * The same for sc.rdd(), which also fails on a cycle. One open runs each script once, even if their
 * inputs never stand still. `version` is left importing the other, until the caller ends that.
 */
struct version *catalog_get_upstream(struct version *version, struct target target,
                                     enum depth depth, bool anew, struct error *error);

/* Whether nothing that a version has read has changed. The caller holds it. */
bool catalog_is_current(struct version *version);

/* The latest version if it is current; otherwise NULL. */
struct version *catalog_recall(struct engine *engine, struct target target);
