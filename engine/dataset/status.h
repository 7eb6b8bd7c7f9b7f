/* The small texts of a .rdd folder. engine.h declares target_report(). */
#pragma once

#include "dataset/version.h"

/* The rest are called under the monitor. */

/* Whether the dataset or the step has failed. That its `sum` cannot be read is not enough. */
bool status_has_failed(const struct version *version, const struct step *step);

/* Appends the text of `error`. */
void status_describe_failure(const struct version *version, const struct step *step,
                             struct buffer *out);
