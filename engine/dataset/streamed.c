#include "dataset/streamed.h"

#include "base/assertion.h"

enum {
    STEP = 8 << 20 /* this much stays behind the slowest reader, and goes at a time */
};

/* Once an output has reached a scratch file, only the disk tier could take it. */
static bool exceeds_cache(const struct engine *engine, const struct blob *output) {
    return output->regions[BLOB_DISK].size && blob_size(output) > engine->options->cache_disk;
}

uint64_t streamed_advance(struct engine *engine, struct stream_place *place, struct task *task,
                          uint64_t position) {
    ASSERT(!place->task || place->task == task);
    if (!place->task)
        vector_push(&engine->stream_places, place);
    *place = (struct stream_place){task, position};
    if (!exceeds_cache(engine, task->output))
        return 0;

    /* Whoever comes from now on needs it from the start. */
    task_withdraw(task);

    size_t readers = 0;
    vector_each (other, &engine->stream_places) {
        if ((*other)->task == task) {
            position = MIN(position, (*other)->position);
            readers++;
        }
    }

    uint64_t passed = (position / STEP - (position >= STEP)) * STEP;
    bool is_free = task->wants <= 2 * readers && !task->catching_up;
    return is_free && passed > task->output->discarded ? passed : 0;
}

/* A digest stays, against which the next attempt is checked if the worker dies. */
void streamed_discard(struct engine *engine, struct task *task, struct blob *output,
                      struct blob *seen, uint64_t passed) {
    struct digest digest;
    struct error ignored;

    if (!blob_digest_start(seen, passed, &digest, &ignored))
        return;

    monitor_lock(engine_monitor(engine));
    bool stands =
        task->output == output && !task->catching_up && output->discarded == seen->discarded;
    if (stands) {
        output->discarded = passed;
        output->discarded_digest = digest;
    }
    monitor_unlock(engine_monitor(engine));

    if (stands)
        blob_discard(seen, passed);
}

void streamed_leave(struct engine *engine, struct stream_place *place) {
    if (!place->task)
        return;

    monitor_lock(engine_monitor(engine));
    struct stream_place **entry = engine->stream_places.items;
    while (*entry != place)
        entry++;
    *entry = vector_last(&engine->stream_places);
    if (!--engine->stream_places.count)
        vector_release(&engine->stream_places);
    place->task = NULL;
    monitor_unlock(engine_monitor(engine));
}
