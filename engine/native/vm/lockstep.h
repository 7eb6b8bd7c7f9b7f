/*
 * Runs a pipeline on 64 records at once, each in a lane with registers of its own. An instruction
 * is dispatched once for all the lanes that have reached it, and a test parts them without a
 * branch.
 *
 * Lanes run out of the records' order, so nothing in them may have an effect. A record that comes
 * to a call-out, an accumulator or a limit is dropped, and machine_run() does it afresh in its
 * turn.
 *
 * For tests, RDDFS_LOCKSTEP=never turns it off, and =always keeps it on where it does not pay.
 */
#pragma once

#include "native/vm/activation.h"

/* Zeroed, it is ready. */
struct lockstep {
    struct lanes *lanes; /* made at first need */
    int64_t losses;      /* over the machine, in instructions; enough of them end its use */
};

/* Stands in for machine_run(), with the same outputs. */
enum outcome lockstep_run(struct lockstep *lockstep, struct activation *activation);

void lockstep_release(struct lockstep *lockstep);
