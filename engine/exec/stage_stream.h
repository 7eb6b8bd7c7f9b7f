/* Wires a task's nodes into a tree of streams. Nothing is opened before it is needed. */
#pragma once

#include "exec/worker_task.h"

/* A node's records, computed afresh on each call. Not for a scatter or a render. */
struct stream *stage_open(struct node *node, struct error *error);
