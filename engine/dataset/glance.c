#include "dataset/glance.h"

#include "base/clock.h"
#include "dataset/target.h"

#define PATIENCE (2 * SECOND)

/* A content_peek() on a thread of its own. Whichever of the two is the last to leave frees it. */
struct glance {
    struct engine *engine;
    struct target target;
    struct content content;
    int64_t deadline;

    /* The monitor guards the rest. */
    pthread_cond_t changed;
    bool is_done, is_overdue;
    struct content_status status;
};

static void glance_free(struct glance *glance) {
    pthread_cond_destroy(&glance->changed);
    free((char *)glance->target.name);
    free(glance);
}

static void look(void *argument) {
    struct glance *glance = argument;
    struct engine *engine = glance->engine;
    struct content_status status = content_peek(engine, glance->target, glance->content);

    monitor_lock(engine_monitor(engine));
    glance->status = status;
    glance->is_done = true;
    pthread_cond_signal(&glance->changed);
    if (glance->is_overdue) {
        map_remove(&engine->stalled, target_key(glance->target));
        glance_free(glance);
    }
    monitor_unlock(engine_monitor(engine));
}

struct content_status content_glance(struct engine *engine, struct target target,
                                     struct content content) {
    struct monitor *monitor = engine_monitor(engine);
    struct glance *glance = NEW(struct glance);
    struct error ignored;

    *glance = (struct glance){engine,
                              {target.kind, string_copy(target.name)},
                              content,
                              clock_now() + PATIENCE,
                              .status.size = SIZE_UNKNOWN};
    pthread_cond_init(&glance->changed, NULL);

    monitor_lock(monitor);
    bool looking = !map_get(&engine->stalled, target_key(target)) &&
                   monitor_start_thread(monitor, look, glance, &ignored);
    while (looking && !glance->is_done && clock_now() < glance->deadline)
        monitor_sleep(monitor, &glance->changed, glance->deadline);

    struct content_status status = glance->status;
    glance->is_overdue = looking && !glance->is_done;
    if (glance->is_overdue)
        map_put(&engine->stalled, target_key(target), engine);
    else
        glance_free(glance);
    monitor_unlock(monitor);
    return status;
}
