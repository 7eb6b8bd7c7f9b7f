/* Admission, keys, resuming and storing, with a back end that starts no worker and a clock that the
 * test sets. */
#include "scratch.h"

#include <sys/syscall.h>

#include "../without_python.h"
#include "base/clock.h"
#include "sched/admission.h"
#include "sched/planner.h"
#include "sched/resume.h"

enum {
    LINE = 1024,
    MIB_OF_LINES = 1024,
    WORKERS = 2
};

static void *folder;
static struct error error;
static struct engine_options options;
static struct scheduler scheduler;
static struct evaluation *evaluation;
static VECTOR(struct job *) jobs;
static VECTOR(struct task *) wanted;
static _Atomic int64_t skipped; /* by the monotonic clock */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = clock_timespec(SECOND + skipped);
    return 0;
}

static bool is_stored(struct part part) {
    return step_is_stored(part.step);
}

/* A scheduler that is stopping starts no runner, so its tasks stay ready until a test places them.
 */
static int set_up(void **state __attribute__((unused))) {
    static struct backend backend = {.is_stored = is_stored};

    if (scratch_enter(&folder))
        return -1;
    options = (struct engine_options){.source = folder,
                                      .mountpoint = "/nowhere",
                                      .cache_dir = folder,
                                      .cache_memory = 64 << 20,
                                      .workers = WORKERS,
                                      .stores = true};
    scheduler =
        (struct scheduler){.options = &options, .backend = &backend, .concurrency = WORKERS};
    assert_true(result_cache_init(&scheduler.results, &options, &error));
    live_store_init(&scheduler.live, scheduler.results.cache, folder);
    monitor_init(&scheduler.monitor);
    scheduler.monitor.stopping = true;
    list_init(&scheduler.jobs);
    list_init(&scheduler.queue);
    list_init(&scheduler.placed);
    evaluation = evaluation_new("script", false);
    return 0;
}

static void finish(struct task *task, const char *failure) {
    monitor_lock(&scheduler.monitor);
    admission_leave(task);
    if (failure) {
        error_format(&error, EIO, "%s", failure);
        task_fail(task, &error);
    } else {
        task_succeed(task, blob_new());
    }
    monitor_unlock(&scheduler.monitor);
}

static int tear_down(void **state __attribute__((unused))) {
    while (!list_is_empty(&scheduler.placed))
        finish(CONTAINER_OF(scheduler.placed.next, struct task, member), "the test is over");
    vector_each (task, &wanted)
        planner_leave((*task)->job, *task);
    vector_each (job, &jobs)
        planner_close_job(*job);
    vector_release(&wanted);
    vector_release(&jobs);
    assert_true(list_is_empty(&scheduler.jobs) && !scheduler.tasks.count);

    evaluation_release(evaluation);
    map_release(&scheduler.tasks, NULL);
    monitor_release(&scheduler.monitor);
    live_store_release(&scheduler.live);
    result_cache_release(&scheduler.results);
    return scratch_leave(&folder);
}

static void write_lines(const char *name, int first, int count) {
    FILE *file = fopen(name, first ? "a" : "w");

    for (int i = first; i < first + count; i++)
        assert_int_equal(fprintf(file, "%0*d\n", LINE - 1, i), LINE);
    assert_int_equal(fclose(file), 0);
}

static struct step *adopt(struct step *step, const char *function) {
    step->body = function ? map_key_text(function) : (struct digest){0};
    step->script = evaluation->name;
    assert_true(step_is_sound(step));
    step_seal(step, step->body, (struct digest){0});
    evaluation_add_step(evaluation, step);
    return step;
}

static struct step *lines_of(const char *path, uint64_t partitions) {
    struct source_options reading = {.path = (char *)path,
                                     .min_partitions = partitions,
                                     .encoding = "utf-8",
                                     .splittable = true,
                                     .separator = ""};
    const char *hidden[] = {NULL};
    struct source *source = source_new(&reading, &(struct source_place){folder, .hidden = hidden},
                                       evaluation->watch, &error);

    assert_non_null(source);
    evaluation_add_source(evaluation, source);

    struct step *step = step_new(STEP_FILES, 0, source_split_count(source));
    step->source = source;
    return adopt(step, NULL);
}

static struct step *apply(struct step *parent, enum step_kind kind, const char *function,
                          uint64_t flags) {
    struct step *step = step_new(kind, 0, parent->partitions);

    step->flags = flags;
    vector_push(&step->parents, parent);
    return adopt(step, function);
}

static struct job *new_job(void) {
    vector_push(&jobs, job_new(&scheduler, evaluation));
    return vector_last(&jobs);
}

static struct task *want(struct job *job, struct step *step, uint64_t partition) {
    vector_push(&wanted, planner_want(job, (struct part){step, partition}, false, NULL));
    return vector_last(&wanted);
}

/* A job of so many tasks that no other job shares. */
static struct job *job_of(uint64_t tasks, uint64_t flags) {
    struct job *job = new_job();
    struct step *step = step_new(STEP_REMOTE, job->id, tasks);

    step->flags = flags | STEP_SEES_INDEX;
    adopt(step, NULL);
    for (uint64_t i = 0; i < tasks; i++)
        want(job, step, i);
    return job;
}

static struct task *start_next(void) {
    monitor_lock(&scheduler.monitor);
    struct task *task = admission_next(&scheduler);
    if (task)
        task->state = TASK_RUNNING;
    monitor_unlock(&scheduler.monitor);
    return task;
}

static struct job *job_started(void) {
    struct task *task = start_next();

    return task ? task->job : NULL;
}

static void review(void) {
    monitor_lock(&scheduler.monitor);
    admission_review(&scheduler);
    monitor_unlock(&scheduler.monitor);
}

TEST(a_place_goes_to_the_job_with_the_fewest_tasks_running) {
    struct job *first = job_of(5, 0);
    struct task *one = start_next();

    assert_ptr_equal(job_started(), first);
    struct job *second = job_of(5, 0);
    assert_null(start_next());

    finish(one, NULL);
    assert_ptr_equal(job_started(), second);
    assert_null(start_next());
}

TEST(a_job_that_gets_no_turn_is_given_one_spare_place) {
    job_of(5, 0);
    while (start_next())
        continue;

    struct job *late = job_of(5, 0);
    skipped += 249 * MILLISECOND;
    assert_null(start_next());
    skipped += MILLISECOND;
    assert_ptr_equal(job_started(), late);
    skipped += 10 * SECOND;
    assert_null(start_next());
}

static void fill_the_ordinary_places(void) {
    for (int i = 1; i < PLACES_PER_WORKER * WORKERS; i++) {
        struct job *endless = job_of(1, 0);

        skipped += SECOND;
        assert_ptr_equal(job_started(), endless);
    }
}

TEST(the_last_place_is_taken_back_for_a_job_that_has_had_less_of_it) {
    fill_the_ordinary_places();
    job_of(1, 0);
    struct task *holder = start_next();
    assert_ptr_equal(scheduler.express, holder);

    struct job *newer = job_of(1, 0);
    skipped += 499 * MILLISECOND;
    review();
    assert_false(holder->preempted);
    skipped += MILLISECOND;
    review();
    assert_true(holder->preempted);

    monitor_lock(&scheduler.monitor);
    admission_leave(holder);
    task_requeue(holder);
    monitor_unlock(&scheduler.monitor);
    assert_ptr_equal(job_started(), newer);
}

TEST(a_task_with_effects_never_gets_a_place_that_may_be_taken_back) {
    fill_the_ordinary_places();
    job_of(1, STEP_VOLATILE);
    skipped += 10 * SECOND;
    assert_null(start_next());
}

TEST(of_two_blocks_that_fail_the_earlier_is_reported) {
    write_lines("log", 0, 3 * MIB_OF_LINES);
    struct step *scatter = apply(lines_of("log", 2), STEP_SCATTER, NULL, 0);
    struct task *barrier = want(new_job(), scatter, PART_ALL);
    struct task *first = start_next(), *second = start_next();

    assert_int_equal(barrier->inputs.count, 3);
    finish(second, "later");
    assert_int_equal(barrier->state, TASK_WAITING);
    finish(first, "earlier");
    assert_string_equal(barrier->failure->message, "earlier");
}

static struct digest key_of(struct step *step, uint64_t partition) {
    struct part part = {step, partition};
    struct step *files = step;

    while (files->parents.count)
        files = files->parents.items[0];
    for (uint64_t i = 0; i < files->partitions; i++)
        assert_true(source_hash(files->source, i, &error));

    struct digest key = key_content(part, &(struct key_effort){.notes = scheduler.results.cache});
    assert_true(digest_known(key));
    return key;
}

static struct step *parsed(const char *path, const char *function) {
    return step_in_blocks(apply(lines_of(path, 2), STEP_MAP, function, 0));
}

TEST(a_key_follows_the_bytes_and_the_functions_and_not_the_file) {
    write_lines("log", 0, 5 * MIB_OF_LINES);
    write_lines("longer", 0, 6 * MIB_OF_LINES);
    struct step *before = parsed("log", "f"), *after = parsed("longer", "f");

    assert_int_equal(before->partitions, 4);
    assert_int_equal(after->partitions, 4);
    for (uint64_t block = 0; block < 4; block++) {
        assert_int_equal(digest_equal(key_of(before, block), key_of(after, block)), block < 3);
        assert_false(digest_equal(key_identity((struct part){before, block}),
                                  key_identity((struct part){after, block})));
    }
    assert_false(digest_equal(key_of(before, 0), key_of(parsed("log", "g"), 0)));
}

TEST(only_steps_that_cannot_tell_are_put_on_the_grid) {
    const uint64_t flags[] = {STEP_KEEPS_STATE, STEP_SHARES, STEP_SEES_INDEX, STEP_ACCUMULATES};

    write_lines("log", 0, 3 * MIB_OF_LINES);
    struct step *lines = lines_of("log", 2);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct step *step = apply(lines, STEP_FILTER, "f", flags[i]);
        struct step *count = apply(apply(step, STEP_MAP, "g", 0), STEP_COUNT, NULL, 0);

        assert_ptr_equal(step_in_blocks(step), step);
        assert_ptr_equal(step_merging_blocks(count), count);
    }
    assert_int_equal(step_in_blocks(apply(lines, STEP_FILTER, "f", STEP_CHANGES))->partitions, 3);
}

TEST(the_pieces_of_the_partitions_are_all_the_pieces_in_order) {
    for (int lines = 600; lines < 12 * MIB_OF_LINES; lines = lines * 5 / 2) {
        write_lines("log", 0, lines);
        for (uint64_t least = 1; least < 40; least = 2 * least + 1) {
            struct step *step = apply(lines_of("log", least), STEP_MAP, "f", 0);
            uint64_t next = 0;

            for (uint64_t i = 0; i < step->partitions; i++) {
                struct part_run run = part_pieces((struct part){step, i});

                assert_true(run.first == next && run.count > 0);
                next += run.count;
            }
            assert_int_equal(next, step_in_pieces(step)->partitions);
        }
    }
}

static struct task *last_block_of(const char *function) {
    struct step *step = parsed("log", function);

    key_of(step, 0);
    return want(new_job(), step, step->partitions - 1);
}

static uint64_t resumes_at(const char *function) {
    struct resumption resumption = {0};

    resume_find(&resumption, last_block_of(function));
    uint64_t end = resumption.split.end;
    resume_release(&resumption);
    return end;
}

TEST(a_block_goes_on_from_its_earlier_output_while_its_bytes_stand) {
    write_lines("log", 0, 1500);
    struct task *task = last_block_of("f");
    struct digest key = key_of(task->part.step, task->part.partition);
    struct blob *output = blob_new();

    output_meta_write(&(struct output_meta){0}, output);
    result_cache_put(&scheduler.results, key, output, STORAGE_MEMORY, 0);
    resume_remember(task, task_own_output(task), key);
    blob_release(output);

    write_lines("log", 1500, 1);
    assert_int_equal(resumes_at("f"), 1500 * LINE);
    assert_int_equal(resumes_at("g"), 0);

    int fd = open("log", O_WRONLY);
    assert_true(file_write_at(fd, "x", 1, (uint64_t)1400 * LINE));
    file_close(&fd);
    write_lines("log", 1501, 1);
    assert_int_equal(resumes_at("f"), 0);
}

static size_t orders_for(struct step *step, const char *function, uint64_t flags) {
    return want(new_job(), apply(step, STEP_FILTER, function, flags), 0)->stores.orders.count;
}

TEST(a_step_is_stored_for_its_second_reader_unless_that_could_show) {
    write_lines("log", 0, 10);
    struct step *step = apply(lines_of("log", 1), STEP_MAP, "parse", 0);

    assert_int_equal(orders_for(step, "first", 0), 0);
    assert_int_equal(orders_for(step, "second", 0), 1);
    assert_int_equal(orders_for(step, "third", STEP_SHARES), 0);
    assert_int_equal(orders_for(step, "fourth", STEP_VOLATILE), 0);

    struct step *sharing = apply(step, STEP_MAP, "sharing", STEP_SHARES);
    orders_for(sharing, "first", 0);
    assert_int_equal(orders_for(sharing, "second", 0), 1);

    store_note_outcome(step, STORE_DOES_NOT_PAY);
    assert_int_equal(orders_for(step, "fifth", 0), 0);
}

#define SCHEDULED(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCHEDULED(a_place_goes_to_the_job_with_the_fewest_tasks_running),
        SCHEDULED(a_job_that_gets_no_turn_is_given_one_spare_place),
        SCHEDULED(the_last_place_is_taken_back_for_a_job_that_has_had_less_of_it),
        SCHEDULED(a_task_with_effects_never_gets_a_place_that_may_be_taken_back),
        SCHEDULED(of_two_blocks_that_fail_the_earlier_is_reported),
        SCHEDULED(a_key_follows_the_bytes_and_the_functions_and_not_the_file),
        SCHEDULED(only_steps_that_cannot_tell_are_put_on_the_grid),
        SCHEDULED(the_pieces_of_the_partitions_are_all_the_pieces_in_order),
        SCHEDULED(a_block_goes_on_from_its_earlier_output_while_its_bytes_stand),
        SCHEDULED(a_step_is_stored_for_its_second_reader_unless_that_could_show),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
