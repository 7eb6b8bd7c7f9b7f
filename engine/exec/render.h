/* Records as the text of a derived file, in each enum render_format that is text. */
#pragma once

#include "exec/render_output.h"
#include "record/stream.h"

struct renderer;

/* `first` is the dataset's first record, encoded and padded, or empty; it must outlive the
 * renderer. The first part begins with the header. */
struct renderer *renderer_new(enum render_format format, struct slice first, bool first_part,
                              struct render_output *output, struct error *error);
void renderer_free(struct renderer *renderer);

/* A record that fails leaves nothing behind, unless it was so large that it had to be streamed. */
bool renderer_write(struct renderer *renderer, const struct batch *batch, struct error *error);
