/* The source files that a shell script without a header has opened: the parents that it has. */
#pragma once

#include "dataset/resolved_target.h"

/* Appends their paths within SOURCE, from the script's last evaluation that is still known. Runs
 * nothing.
 */
void opened_files_list(const struct resolved_target *resolved, struct paths *files);
