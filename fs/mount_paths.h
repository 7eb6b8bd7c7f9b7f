/* Checks SOURCE and the mountpoint before a mount, and finds a place for ctl/. */
#pragma once

#include "options.h"

/* Also finishes the options. Each error says what to do about it. */
bool mount_paths_prepare(struct engine_options *options, struct error *error);
