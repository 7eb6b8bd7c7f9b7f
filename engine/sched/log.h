/* What a script and its functions print. Past its limit it keeps the start and the end. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"

struct log {
    pthread_mutex_t lock;
    struct buffer start, end;
    size_t omitted;
};

void log_init(struct log *log);
void log_release(struct log *log);
void log_append(struct log *log, struct slice text);
void log_read(struct log *log, struct buffer *out);
