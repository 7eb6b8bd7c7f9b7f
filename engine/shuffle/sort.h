/* SHUFFLE_SORT and SHUFFLE_SORT_DESCENDING. Both are stable; equal keys share a partition. */
#pragma once

#include "shuffle/fences.h"

bool sort_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                  struct error *error);

/* The fences must outlive the stream. */
struct stream *sort_gather(const struct shuffle *shuffle, struct fences *fences,
                           struct error *error);
