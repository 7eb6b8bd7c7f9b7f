/* SHUFFLE_REDUCE, SHUFFLE_COMBINE and SHUFFLE_DISTINCT: one state for each key, on both sides. */
#pragma once

#include "shuffle/portion.h"

bool combine_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                     struct error *error);

/* Takes the portions. */
struct stream *combine_gather(const struct shuffle *shuffle, struct portions *portions);
