/* parts/ and parts.ENDING/: a file for each partition. The node's content has the ending. */
#pragma once

#include "node.h"

extern const struct node_type parts_type;
