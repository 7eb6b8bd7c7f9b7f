#include "dataset/status.h"

#include <inttypes.h>

#include "base/clock.h"
#include "dataset/control.h"
#include "dataset/explain.h"
#include "dataset/layout.h"
#include "graph/partition_key.h"

/* Long enough for a script to show its syntax error or its partitions; not for an endless one. */
#define BRIEFLY (750 * MILLISECOND)

const struct error *status_failure(const struct version *version, const struct step *step) {
    const struct read_failure *failure = version->read_failure;

    if (version->state == VERSION_FAILED)
        return version->script_failure;
    return failure && (!failure->step || failure->step == step) ? &failure->error : NULL;
}

static void report_error(const struct subject *subject, struct buffer *out) {
    struct monitor *monitor = engine_monitor(subject->version->engine);

    monitor_lock(monitor);
    const struct error *failure = status_failure(subject->version, subject->step);
    if (failure)
        buffer_format(out, "%s\n", failure->message);
    monitor_unlock(monitor);
}

static bool is_cached(struct engine *engine, struct part part) {
    struct cache *cache = engine->scheduler.shelf.cache;
    struct digest key = key_content(part, &(struct key_effort){cache, 0, NULL});

    return digest_known(key) && cache_has(cache, key);
}

/* A partition is cached if its text is, or its stored records are. */
static uint64_t list_cached(const struct subject *subject, struct buffer *numbers) {
    struct engine *engine = subject->version->engine;
    struct step *step = subject->step;
    struct layout layout;
    struct error ignored;
    uint64_t count = 0;

    bool laid_out = layout_init(&layout, subject, (struct content){CONTENT_DATA, 0},
                                (struct layout_search){.in_cache = true}, &ignored);
    for (uint64_t i = 0; step->partitions <= STEP_MOST_INPUTS && i < step->partitions; i++) {
        if (i < layout.first ||
            (laid_out && is_cached(engine, layout_part(&layout, i - layout.first, 0))) ||
            (step_is_stored(step) && is_cached(engine, (struct part){step, i}))) {
            buffer_format(numbers, "%s%" PRIu64, count ? " " : "", i);
            count++;
        }
    }
    return count;
}

/* Under the monitor. */
static bool is_running(const struct version *version, int64_t since) {
    list_each (link, &version->engine->scheduler.jobs) {
        const struct job *job = CONTAINER_OF(link, struct job, link);

        if (job->scope == version->scope && job->started >= since && job_has_work_left(job))
            return true;
    }
    return version->state == VERSION_RUNNING;
}

/* Under the monitor. A job that was under way at a failure is only winding down. */
static const char *state_of(const struct subject *subject, uint64_t cached, uint64_t size) {
    const struct version *version = subject->version;
    bool failed = status_failure(version, subject->step);

    if (is_running(version, failed && version->read_failure ? version->read_failure->time : 0))
        return "running";
    if (failed)
        return "failed";
    if (subject->step && cached == subject->step->partitions && (cached || size == 0))
        return "cached";
    return cached ? "partial" : "lazy";
}

static void put_number(struct buffer *out, const char *key, uint64_t number, bool known) {
    if (known)
        buffer_format(out, "%s: %" PRIu64 "\n", key, number);
    else
        buffer_format(out, "%s: unknown\n", key);
}

static void report_status(const struct subject *subject, uint64_t size, struct buffer *out) {
    struct version *version = subject->version;
    const struct step *step = subject->step;
    struct buffer numbers = {0};
    uint64_t cached = step ? list_cached(subject, &numbers) : 0;

    monitor_lock(engine_monitor(version->engine));
    const char *state = state_of(subject, cached, size);
    monitor_unlock(engine_monitor(version->engine));

    buffer_format(out, "state: %s\n", state);
    put_number(out, "partitions", step ? step->partitions : 0, step);
    put_number(out, "cached", cached, true);
    buffer_format(out, "cached_parts: %s\n", buffer_string(&numbers));
    put_number(out, "bytes", size, size != SIZE_UNKNOWN);
    buffer_release(&numbers);
}

bool target_report(struct engine *engine, struct target target, enum report report,
                   struct buffer *out, struct waiter *waiter, struct error *error) {
    bool needs_graph = report == REPORT_EXPLAIN || report == REPORT_DOT;
    struct demand demand = {DEPTH_OUTLINE, waiter, needs_graph ? 0 : BRIEFLY};
    struct subject subject;

    if (!subject_open(&subject, engine, target, demand, error))
        return false;

    switch (report) {
    case REPORT_EXPLAIN:
        explain_as_text(&subject, out);
        break;
    case REPORT_DOT:
        explain_as_dot(&subject, out);
        break;
    case REPORT_STATUS:
        report_status(&subject,
                      content_peek(engine, target, (struct content){CONTENT_DATA, 0}).size, out);
        break;
    case REPORT_ERROR:
        report_error(&subject, out);
        break;
    case REPORT_LOG:
        log_read(&subject.version->scope->log, out);
        break;
    case REPORT_PERSIST:
        buffer_format(out, "%s\n",
                      control_level_name(subject.step ? subject.step->level : STORAGE_NONE));
        break;
    }
    subject_close(&subject);
    return true;
}
