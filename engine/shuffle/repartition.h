/* SHUFFLE_PLACE and SHUFFLE_SPREAD: whole records, each in its partition's bucket. */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

bool repartition_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                         struct error *error);
struct stream *repartition_gather(const struct shuffle *shuffle, const struct shuffle_file *file);
