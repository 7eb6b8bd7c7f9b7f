#include "sched/log.h"

enum {
    KEPT_AT_EACH_END = 256 << 10
};

void log_init(struct log *log) {
    *log = (struct log){0};
    pthread_mutex_init(&log->lock, NULL);
}

void log_release(struct log *log) {
    buffer_release(&log->start);
    buffer_release(&log->end);
    pthread_mutex_destroy(&log->lock);
}

void log_append(struct log *log, struct slice text) {
    pthread_mutex_lock(&log->lock);
    size_t early = MIN(text.size, KEPT_AT_EACH_END - log->start.size);

    buffer_append(&log->start, text.data, early);
    buffer_append(&log->end, text.data + early, text.size - early);
    if (log->end.size > (size_t)2 * KEPT_AT_EACH_END) {
        size_t excess = log->end.size - KEPT_AT_EACH_END;

        memmove(log->end.data, log->end.data + excess, KEPT_AT_EACH_END);
        log->end.size = KEPT_AT_EACH_END;
        log->omitted += excess;
    }
    pthread_mutex_unlock(&log->lock);
}

void log_read(struct log *log, struct buffer *out) {
    pthread_mutex_lock(&log->lock);
    buffer_append(out, log->start.data, log->start.size);
    if (log->omitted)
        buffer_format(out, "\n[%zu bytes left out]\n", log->omitted);
    buffer_append(out, log->end.data, log->end.size);
    pthread_mutex_unlock(&log->lock);
}
