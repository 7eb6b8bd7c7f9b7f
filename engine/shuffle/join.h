/* The gather of the four joins. */
#pragma once

#include "shuffle/portion.h"

/* Takes the portions, which have two sides. */
struct stream *join_gather(const struct shuffle *shuffle, struct portions *portions);
