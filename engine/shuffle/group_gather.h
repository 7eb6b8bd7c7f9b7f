/* The gather of SHUFFLE_GROUP. */
#pragma once

#include "shuffle/portion.h"

/* Takes the portions. */
struct stream *group_gather(struct portions *portions);
