/* A driver's request, and what the engine keeps about that driver from one request to the next. */
#pragma once

#include "dataset/generation.h"

struct session {
    struct version *version;
    struct process *driver;
    struct evaluation *keeper; /* of its attachments, if they are to outlast its own; or NULL */
    struct digest salt; /* in every step's operation: the interpreter, and generations of drops */

    /* See expiry.c. */
    int64_t lifetime; /* the least that the script has asked for, or 0 */
    bool has_acted, is_restart;

    bool is_only_outline; /* its steps show the lineage, but would give the wrong result */
    bool must_restart;

    /* Ids are places in these. */
    VECTOR(struct source *) sources;
    struct steps steps;
    VECTOR(struct action *) actions; /* NULL once forgotten */

    struct map repeats;      /* by plan digest: how many steps have had it */
    struct map accumulating; /* by plan digest: the step's id, plus one */
    bool has_ended;
};

/*
 * Handlers of a driver's requests read `in` and write `reply`. If one fails, the script gets its
 * error as an exception.
 */
struct request {
    struct session *session;
    struct wire in;
    struct buffer reply;
    struct process *worker; /* whose socket goes to the driver with the reply */
};

/* Reads a step's id. NULL if there is no such step. */
struct step *request_step(struct request *request);
bool request_fail_malformed(struct error *error);
