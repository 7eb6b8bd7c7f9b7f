/* The small texts. Each is written out when it is opened, and its handle keeps that copy. */
#pragma once

#include "node.h"

/* In a .rdd folder, by the node's `report`. */
extern const struct node_type report_type;

/* These two take each line that is written to them as a command. */
extern const struct node_type persist_type;
extern const struct node_type drop_type;

extern const struct node_type stats_type;
extern const struct node_type jobs_type;
extern const struct node_type last_error_type;
extern const struct node_type options_type;

/* From now on, each `log` tells what a reader from outside our PID namespace loses. */
void reports_note_stranger(void);
