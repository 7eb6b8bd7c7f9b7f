/* A file that the engine computes, by the node's `content`. Each handle reads one view of it. */
#pragma once

#include "node.h"

extern const struct node_type computed_type;
