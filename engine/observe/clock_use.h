/*
 * Whether another program reads the clock. That takes no system call, so its command line and its
 * scripts are searched for the usual ways of asking.
 */
#pragma once

#include "base/buffer.h"

/* Takes the program's name, and its arguments, each followed by a line feed; or a script for it. */
bool clock_use_in_text(const char *program, struct slice text);

/* Whether a file is a script that does, by its ending or, if it is being `run`, its #! line. */
bool clock_use_in_script(const char *path, bool run);
