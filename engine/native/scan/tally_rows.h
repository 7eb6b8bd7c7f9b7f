/* Runs a selection whose rows stand for several each, and gives the outputs to a tally. */
#pragma once

#include "native/scan/lane_rows.h"
#include "native/scan/selection.h"

/* Nothing has happened unless *taken is set. */
bool tally_rows(struct tally *tally, struct selection *selection, struct lane_rows *rows,
                bool *taken, struct error *error);
