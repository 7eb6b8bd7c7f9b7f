/*
 * Parts of two versions do not make a dataset: after a sort, some records would be in neither. So a
 * version is kept for whoever is going through its parts, though the catalog may have a newer one.
 *
 * - In parts/ that is a process, from its first open until it has had every part, opens one again,
 *   lists the folder or ends.
 * - In parts.ENDING/ it is anyone, since the names bear the version's stamp. It is kept until none
 *   of them has been used for a minute. After that they are stale, unless it is still current.
 */
#pragma once

#include "dataset/resolved_target.h"

struct part_request {
    struct target target;
    struct content part;
    pid_t process; /* 0 if it is not known */
    bool only_examines;
};

uint32_t part_readers_stamp(const struct version *version);

/* Gives the version that has been kept for this request, if one has. */
bool part_readers_continue(struct engine *engine, struct part_request request,
                           struct resolved_target *resolved);

/*
 * Keeps the current version, for the requests that follow this one. If the process has just listed
 * a version with another number of parts, that one is kept and takes the current one's place.
 */
void part_readers_begin(struct resolved_target *current, struct part_request request);

/* Tells of a listing of the current version's parts. */
void part_readers_list(const struct resolved_target *resolved, struct target target, bool stamped,
                       pid_t process);
