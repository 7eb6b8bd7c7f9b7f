/* Going into the background, while the command waits to hear how the start went. */
#pragma once

#include "base/error.h"

/*
 * Forks. The daemon gets true, and in `*command` the way back to the command. The command gets
 * -1 there, once the daemon has reported: true if it is serving, and otherwise its error.
 */
bool daemon_fork(int *command, struct error *error);

/* Lets the command return, with `failure` or, for NULL, success. Does nothing for -1. */
void daemon_report(int *command, const struct error *failure);
