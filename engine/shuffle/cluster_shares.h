/* Cuts a scatter's output into a share for each gather, for when those run on other machines. */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

/*
 * What the gather of shuffle->partition reads of a shuffle file, as a blob that can stand in for
 * the scatter's own. Not for a sort, whose gathers must see the metadata of all scatters.
 */
struct blob *cluster_share(const struct shuffle *shuffle, const struct shuffle_file *file,
                           struct error *error);
