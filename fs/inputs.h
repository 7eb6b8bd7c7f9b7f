/*
 * in/: SOURCE's tree, with a link for each file and a .rdd folder beside it.
 *
 * The mountpoint and the cache and ctl folders are left out. A link to a folder is shown as that
 * folder, unless it leads back to one that we came through. Where SOURCE has both x and x.rdd, the
 * name goes to the dataset folder of x, so that no link to that folder leads astray; x.rdd.rdd
 * still presents the other.
 */
#pragma once

#include "node.h"

extern const struct node_type inputs_type;
