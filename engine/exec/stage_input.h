/* Where records enter a stage: a split, a stored partition or a gather. */
#pragma once

#include "exec/worker_task.h"

struct stream *stage_input_open(struct node *node, struct error *error);

/* The output that a node of the task had before its block grew. */
struct blob *stage_input_fetch_earlier(struct error *error);

/* Adds the error's origin, if it has one: a file, line and text, or else the record itself. */
void stage_input_locate_error(struct task *task, struct error *error);

/* Call between tasks: lets go of the shuffle outputs that recent tasks have not read. */
void stage_input_forget_shuffles(void);
