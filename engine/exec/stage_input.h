/* Where records enter a stage: a split, a stored partition or a gather. */
#pragma once

#include "exec/worker_task.h"
#include "reader/reader.h"

struct stream *stage_input_open(struct node *node, struct error *error);

/* For a task that keeps its split open as `reader`, and has the streams above read from that. */
struct reader *stage_input_open_split(const struct node *node, struct error *error);
void stage_input_close_split(const struct node *node, struct reader *reader,
                             struct slice diagnostics);

/* One of the earlier outputs that a task's ranges name. */
struct blob *stage_input_fetch_earlier(size_t number, struct error *error);

/* Adds the error's origin, if it has one: a file, line and text, or else the record itself. */
void stage_input_locate_error(struct task *task, struct error *error);

/* Call between tasks: lets go of the shuffle outputs that recent tasks have not read. */
void stage_input_forget_shuffles(void);
