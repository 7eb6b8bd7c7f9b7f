/* Cuts a scatter's output into a share for each gather, for when those run on other machines. */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

/*
 * What the gather of shuffle->partition reads of a directory, as a blob that can stand in for the
 * scatter's own. Not for a sort, whose gathers must see the notes of all scatters.
 */
struct blob *deal_share(const struct shuffle *shuffle, const struct directory *directory,
                        struct error *error);
