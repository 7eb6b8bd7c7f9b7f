/* The engine's side of a conversation with a driver, from the script's text to its result. */
#pragma once

#include "dataset/version.h"

/* Runs a dataset's script, and leaves the version complete, failed or abandoned. */
void session_run_script(struct version *version);

/* Runs a submitted program, and gives its wait status. */
bool session_run_program(struct version *version, char *const *arguments, int *status,
                         struct error *error);

/* Serves a driver that we did not start, until it hangs up. Takes the socket. */
void session_serve_client(struct version *version, int socket, struct evaluation *keeper);
