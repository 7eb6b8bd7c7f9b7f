/* The engine's life, from start to stop. dataset/ implements the rest of engine.h. */
#include "engine.h"

#include <sys/wait.h>

#include "dataset/driver_session.h"
#include "dataset/warnings.h"
#include "sched/scheduler.h"

struct engine *engine_new(const struct engine_options *options, struct error *error) {
    struct engine *engine = NEW(struct engine);

    engine->options = options;
    list_init(&engine->large_versions);
    list_init(&engine->part_readers);
    engine->run_script = session_run_script;
    if (scheduler_init(&engine->scheduler, options, error))
        return engine;
    free(engine);
    return NULL;
}

void engine_stop(struct engine *engine) {
    scheduler_stop(&engine->scheduler);
}

static void release_version(void *version) {
    version_release(version);
}

/* With nobody left to want them, all runs have been abandoned, and their threads are ending. */
void engine_free(struct engine *engine) {
    engine_stop(engine);
    monitor_lock(engine_monitor(engine));
    monitor_await_threads(engine_monitor(engine));
    map_release(&engine->versions, release_version);
    monitor_unlock(engine_monitor(engine));

    map_release(&engine->levels, free);
    map_release(&engine->stalled, NULL);
    map_release(&engine->followers, NULL);
    scheduler_release(&engine->scheduler);
    free(engine);
}

bool engine_owns_process(struct engine *engine, pid_t pid) {
    return zygote_is_ancestor(engine->scheduler.zygote, pid);
}

void engine_interrupt(struct engine *engine, struct waiter *waiter) {
    monitor_lock(engine_monitor(engine));
    waiter->interrupted = true;
    monitor_wake(engine_monitor(engine));
    monitor_unlock(engine_monitor(engine));
}

static void print_warnings(const struct version *version) {
    struct buffer text = {0};

    warnings_print(version->evaluation, &text);
    fputs(buffer_string(&text), stderr);
    buffer_release(&text);
}

bool engine_submit(struct engine *engine, char *const *arguments, int *status,
                   struct error *error) {
    enum {
        SHELL_SIGNAL_BASE = 128
    };
    struct version *version = version_new_submitted(engine, arguments[0]);
    int ending = 0;

    bool ran = session_run_program(version, arguments, &ending, error);
    *status = WIFSIGNALED(ending) ? SHELL_SIGNAL_BASE + WTERMSIG(ending) : WEXITSTATUS(ending);
    print_warnings(version);
    version_leave(version);
    return ran;
}
