/*
 * Charges large versions to the cache, and evicts those that nobody is using, least recently used
 * first. The next open then runs the script again, which finds its partitions cached.
 *
 * The one that was used last always stays, so that a stat and then an open see one version. Small
 * ones stay too: there is only one for each dataset.
 */
#pragma once

#include "dataset/version.h"

/* For a version whose script is still running, so that others make room as it grows. */
void eviction_report_growth(struct version *version);

/* version_leave(), which counts as a use of it. */
void eviction_leave(struct version *version);
