/* Records as the text of a derived file, in each enum render_format that is text. */
#pragma once

#include "exec/render_output.h"
#include "exec/worker_task.h"

struct renderer;

/* For a STEP_RENDER's node. The first part begins with the header. */
struct renderer *renderer_new(const struct node *node, struct render_output *output,
                              struct error *error);
void renderer_free(struct renderer *renderer);

/* A record that fails leaves nothing behind, unless it was so large that it had to be streamed. */
bool renderer_write(struct renderer *renderer, const struct batch *batch, struct error *error);

/* Writes what follows the last record, and finishes the output. */
bool renderer_finish(struct renderer *renderer, struct error *error);
