/* What the engine has done and is doing: sys/stats, sys/jobs, sys/error and the progress bar. */
#include <inttypes.h>

#include "base/clock.h"
#include "dataset/status.h"
#include "dataset/target.h"
#include "dataset/warnings.h"
#include "sched/job.h"
#include "sched/runner.h"

void engine_report_stats(struct engine *engine, struct buffer *out) {
    struct scheduler *scheduler = &engine->scheduler;
    const struct counters *counters = &scheduler->counters;
    struct cache_counters cache = cache_counters(scheduler->results.cache);

    monitor_lock(&scheduler->monitor);
    const struct {
        const char *key;
        uint64_t value;
    } rows[] = {
        {"partitions_computed", counters->partitions_computed},
        {"input_bytes_read", counters->input_bytes_read},
        {"cache_hits", counters->cache_hits},
        {"cache_misses", counters->cache_misses},
        {"cache_evictions", cache.evictions},
        {"cache_entries", cache.entries},
        {"cache_memory_bytes", cache.memory_bytes},
        {"cache_memory_limit", cache.memory_limit},
        {"cache_disk_bytes", cache.disk_bytes},
        {"cache_disk_limit", cache.disk_limit},
        {"stored_blocks_written", counters->stored_blocks_written},
        {"stored_blocks_read", counters->stored_blocks_read},
        {"bytes_decompressed", unpacking_bytes(scheduler->live.unpacking)},
        {"spill_bytes", counters->spill_bytes},
        {"records_native", counters->records_native},
        {"records_python", counters->records_python},
        {"task_retries", counters->task_retries},
        {"tasks_running", scheduler->running},
        {"tasks_paused", scheduler->paused},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        buffer_format(out, "%s: %" PRIu64 "\n", rows[i].key, rows[i].value);
    buffer_format(out, "worker_pids:");
    runners_list_pids(scheduler, out);
    buffer_append_byte(out, '\n');
    monitor_unlock(&scheduler->monitor);
}

static struct progress progress_of(const struct job *job) {
    struct progress progress = {"", job->done, job->total + job->foreseen,
                                clock_now() - job->started};

    snprintf(progress.stage, sizeof progress.stage, "%s",
             job->stage ? step_title(job->stage) : "waiting");
    return progress;
}

bool engine_progress(struct engine *engine, struct progress *progress) {
    bool found = false;

    monitor_lock(engine_monitor(engine));
    list_each (member, &engine->scheduler.jobs) {
        const struct job *job = CONTAINER_OF(member, struct job, member);

        if (!found && job_has_work_left(job)) {
            *progress = progress_of(job);
            found = true;
        }
    }
    monitor_unlock(engine_monitor(engine));
    return found;
}

static void put_text(struct buffer *out, const char *text, char end) {
    buffer_append_escaped(out, slice_of(text));
    buffer_append_byte(out, end);
}

static void put_ratio(struct buffer *out, double numerator, double denominator) {
    if (denominator > 0)
        buffer_format(out, "%.0f\t", numerator / denominator);
    else
        buffer_format(out, "-\t");
}

static void put_job(const struct job *job, struct buffer *out) {
    struct progress progress = progress_of(job);
    double seconds = (double)progress.elapsed / SECOND;

    put_text(out, "running", '\t');
    put_text(out, job->evaluation->name, '\t');
    put_text(out, progress.stage, '\t');
    buffer_format(out, "%" PRIu64 "\t%" PRIu64 "\t", progress.done, progress.total);
    put_ratio(out, (double)job->input_bytes, job->done ? seconds : 0);
    put_ratio(out, seconds * (double)(progress.total - progress.done), (double)progress.done);
    put_ratio(out, 100.0 * (double)job->records_native,
              (double)(job->records_native + job->records_python));
    put_text(out, "", '\n');
}

static bool has_busy_job(const struct version *version) {
    list_each (member, &version->engine->scheduler.jobs) {
        const struct job *job = CONTAINER_OF(member, struct job, member);

        if (job->evaluation == version->evaluation && job_has_work_left(job))
            return true;
    }
    return false;
}

/* `progress` is the columns stage, done and total. */
static void put_row(struct buffer *out, const char *state, const struct version *version,
                    const char *progress, const char *message) {
    put_text(out, state, '\t');
    put_text(out, version->evaluation->name, '\t');
    buffer_format(out, "%s\t-\t-\t-\t", progress);
    put_text(out, message, '\n');
}

/* A script that is busy in its own code has no job, but is running all the same. */
static void put_version(const struct version *version, struct buffer *out) {
    if (version->state == VERSION_RUNNING && !version->stale && !has_busy_job(version))
        put_row(out, "running", version, "script\t-\t-", "");
    if (status_has_failed(version, version->result))
        put_row(out, "failed", version, "-\t-\t-",
                version_failure(version, version->result)->message);
}

static void put_warnings(const struct version *version, struct buffer *out) {
    struct buffer first = {0};
    uint64_t count = warnings_count(version->evaluation, &first);

    if (count) {
        char *progress = string_format("-\t-\t%" PRIu64, count);

        put_row(out, "warned", version, progress, buffer_string(&first));
        free(progress);
    }
    buffer_release(&first);
}

struct versions {
    VECTOR(struct version *) all;
};

/* The latest of each dataset whose script or input is still there. It returns under the monitor. */
static struct versions hold_versions(struct engine *engine) {
    struct versions latest = {0}, defined = {0};
    size_t position = 0;

    monitor_lock(engine_monitor(engine));
    for (struct version *version; (version = map_next(&engine->versions, &position));) {
        version->references++;
        vector_push(&latest.all, version);
    }
    monitor_unlock(engine_monitor(engine));

    /* An input is not looked at, since it may have stalled. */
    vector_each (version, &latest.all) {
        if ((*version)->target.kind != TARGET_SCRIPT ||
            target_is_defined(engine, (*version)->target))
            vector_push(&defined.all, *version);
        else
            version_leave(*version);
    }
    vector_release(&latest.all);
    monitor_lock(engine_monitor(engine));
    return defined;
}

static void let_versions_go(struct engine *engine, struct versions *versions) {
    vector_each (version, &versions->all)
        version_release(*version);
    monitor_unlock(engine_monitor(engine));
    vector_release(&versions->all);
}

void engine_report_jobs(struct engine *engine, struct buffer *out) {
    buffer_format(out, "state\tname\tstage\tdone\ttotal\tbytes_per_second\tseconds_left\t"
                       "native_percent\tmessage\n");

    struct versions versions = hold_versions(engine);
    list_each (member, &engine->scheduler.jobs)
        if (job_has_work_left(CONTAINER_OF(member, struct job, member)))
            put_job(CONTAINER_OF(member, struct job, member), out);
    vector_each (version, &versions.all) {
        put_version(*version, out);
        put_warnings(*version, out);
    }
    let_versions_go(engine, &versions);
}

/* Or 0 if it has not failed. */
static int64_t time_of_failure(const struct version *version) {
    if (!version_failure(version, version->result))
        return 0;
    return version->state == VERSION_FAILED ? version->started : version->failure->time;
}

void engine_report_error(struct engine *engine, struct buffer *out) {
    struct versions versions = hold_versions(engine);
    const struct version *last = NULL;

    vector_each (version, &versions.all)
        if (time_of_failure(*version) > (last ? time_of_failure(last) : 0))
            last = *version;
    if (last) {
        put_text(out, last->evaluation->name, ':');
        buffer_append_byte(out, ' ');
        status_describe_failure(last, last->result, out);
    }
    let_versions_go(engine, &versions);
}
