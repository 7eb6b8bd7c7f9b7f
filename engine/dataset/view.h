/* Reads one version of a computed file. engine.h declares most of it. */
#pragma once

#include "dataset/version.h"

/* Renders a submitted program's step to standard output. */
bool view_print(struct version *version, struct step *step, struct error *error);
