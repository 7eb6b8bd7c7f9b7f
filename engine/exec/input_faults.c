#include "exec/input_faults.h"

#include <pthread.h>

#include "base/vector.h"

/* A partition function may run on a thread of its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct fault {
    char *reason;
    uint64_t rejects;
}) faults;

static struct fault *find_or_add(const char *reason) {
    vector_each (fault, &faults)
        if (strcmp(fault->reason, reason) == 0)
            return fault;
    vector_push(&faults, (struct fault){string_copy(reason), 0});
    return &vector_last(&faults);
}

void input_faults_add(const char *reason, bool is_rejected) {
    pthread_mutex_lock(&lock);
    find_or_add(reason)->rejects += is_rejected;
    pthread_mutex_unlock(&lock);
}

void input_faults_take(struct buffer *diagnostics) {
    pthread_mutex_lock(&lock);
    vector_each (fault, &faults) {
        struct diagnostic found = {.kind = DIAGNOSTIC_WARNING,
                                   .reason = slice_of(fault->reason),
                                   .text = slice_of(""),
                                   .member = slice_of("")};

        diagnostic_put(&found, diagnostics);
        found.kind = DIAGNOSTIC_SKIPPED;
        found.count = fault->rejects;
        if (found.count)
            diagnostic_put(&found, diagnostics);
        free(fault->reason);
    }
    vector_release(&faults);
    pthread_mutex_unlock(&lock);
}
