/*
 * Runs a pipeline in lanes (lanes.h) where that pays. A record whose lane is dropped is done afresh
 * by machine_run(), in its turn.
 *
 * For tests, RDDFS_LOCKSTEP=never turns it off, and =always keeps it on where it does not pay.
 */
#pragma once

#include "native/scan/scan.h"

/* Zeroed, it is ready. */
struct lockstep {
    struct scan *scan;   /* that gives the machine's input, or NULL */
    struct lanes *lanes; /* made at first need */
    int64_t losses;      /* over the machine, in instructions; enough of them end its use */
};

/* Stands in for machine_run(), with the same outputs. */
enum outcome lockstep_run(struct lockstep *lockstep, struct activation *activation);

void lockstep_release(struct lockstep *lockstep);
