/* A worker's loop: receive a task, run it into an output, say how it went. */
#pragma once

#include "exec/worker_task.h"

/* Needs daemon_socket_open(). It ends with the process. */
_Noreturn void worker_serve(const struct worker_settings *settings);
