/* Reads one version of a computed file. engine.h declares most of it. */
#pragma once

#include "dataset/layout.h"

/* view_open(), on a version that streams these inputs. */
struct view *view_open_followed(struct engine *engine, struct target target, struct content content,
                                struct streaming *streaming, struct waiter *waiter,
                                struct error *error);

const struct resolved_target *view_target(const struct view *view);
const struct layout *view_layout(const struct view *view); /* once it has been read */

/* Makes a view that has not been read show all of another rendering of the same evaluation. */
void view_show(struct view *view, struct step *render);

/* Renders a submitted program's step to standard output. */
bool view_print(struct version *version, struct step *step, struct error *error);
