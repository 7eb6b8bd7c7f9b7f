/* The small texts of a .rdd folder. engine.h declares target_report(). */
#pragma once

#include "dataset/version.h"

/* The failure that a dataset's `error` shows, or with a step that step's. Under the monitor. */
const struct error *status_failure(const struct version *version, const struct step *step);
