/* Splits, keys, and what a source makes of a file that changes under it. */
#include "scratch.h"

#include <pthread.h>
#include <stdatomic.h>

#include "../without_python.h"
#include "base/clock.h"
#include "reader/reader.h"
#include "source/source.h"

enum {
    LINE = 10,   /* bytes in each line of the log */
    LINES = 4000 /* so that its middle lies outside the samples */
};

static void *folder;
static struct error error;
static struct buffer text; /* the records last read, each followed by LF */

static void put(const char *name, struct slice bytes, int flags, uint64_t offset) {
    int fd = open(name, O_WRONLY | O_CREAT | flags, 0600);

    assert_true(file_write_at(fd, bytes.data, bytes.size, offset));
    file_close(&fd);
}

static void append(const char *name, const char *contents) {
    put(name, slice_of(contents), O_APPEND, 0);
}

static void save_log(const char *name, int first, int count) {
    struct buffer log = {0};

    for (int i = first; i < first + count; i++)
        buffer_format(&log, "%09d\n", i);
    put(name, buffer_slice(&log), O_TRUNC, 0);
    buffer_release(&log);
}

static void overwrite_line(int line) {
    put("log", slice_of("different"), 0, (uint64_t)line * LINE);
}

static struct source *snapshot_as(const char *path, enum source_format format,
                                  uint64_t partitions) {
    struct source_options options = {.path = (char *)path,
                                     .format = format,
                                     .min_partitions = partitions,
                                     .encoding = "utf-8",
                                     .splittable = true,
                                     .header = true,
                                     .separator = ""};
    const char *hidden[] = {NULL};
    struct watchlist *watch = watchlist_new();
    struct source *source =
        source_new(&options, &(struct source_place){folder, .hidden = hidden}, watch, &error);

    watchlist_free(watch);
    assert_non_null(source);
    return source;
}

static struct source *snapshot(const char *path, uint64_t partitions) {
    return snapshot_as(path, SOURCE_LINES, partitions);
}

static struct reader *begin(struct source *source, uint64_t split) {
    struct message message = {0};
    struct reader *reader = source_open(source, split, 0, (struct text_use){0}, &message, &error)
                                ? reader_new(&message, &error)
                                : NULL;

    message_release(&message);
    return reader;
}

static bool drain(struct reader *reader) {
    struct stream *stream = reader_stream(reader);
    struct batch batch;
    bool good;

    while ((good = stream_next(stream, &batch, &error)) && batch.count) {
        for (size_t i = 0; i < batch.count; i++) {
            if (batch.records[i].kind == VALUE_STR)
                buffer_append(&text, batch.records[i].text, batch.records[i].size);
            buffer_append_byte(&text, '\n');
        }
    }
    stream_free(stream);
    return good;
}

static bool confirm(struct source *source, uint64_t split, struct reader *reader) {
    struct digest read = reader_digest(reader);

    reader_free(reader);
    return source_confirm(source, split, read, &error);
}

/* Returns 0 or the error's code. */
static int read_split(struct source *source, uint64_t split) {
    struct reader *reader = begin(source, split);

    if (!reader)
        return error.code;
    if (!drain(reader)) {
        reader_free(reader);
        return error.code;
    }
    return confirm(source, split, reader) ? 0 : error.code;
}

static void assert_reads_log(struct source *source, int count) {
    text.size = 0;
    for (uint64_t split = 0; split < source_split_count(source); split++)
        assert_int_equal(read_split(source, split), 0);

    assert_int_equal(text.size, count * LINE);
    for (int i = 0; i < count; i++)
        assert_int_equal(strtol(text.data + (size_t)i * LINE, NULL, 10), i);
}

static struct digest hashed_key(struct source *source, uint64_t split) {
    assert_true(source_hash(source, split, &error));
    return source_key(source, split);
}

static bool same_key(const char *a, const char *b, enum source_format format, uint64_t split) {
    struct source *first = snapshot_as(a, format, 2), *second = snapshot_as(b, format, 2);
    bool same = digest_equal(hashed_key(first, split), hashed_key(second, split));

    source_free(first);
    source_free(second);
    return same;
}

TEST(lines_are_divided_as_in_spark) {
    static const char *const expected[] = {[2] = "64", [3] = "433", [4] = "3322", [7] = "21212110"};

    save_log("ten", 0, 10);
    for (uint64_t partitions = 0; partitions < COUNT_OF(expected); partitions++) {
        if (!expected[partitions])
            continue;

        struct source *source = snapshot("ten", partitions);
        assert_int_equal(source_split_count(source), strlen(expected[partitions]));
        for (uint64_t split = 0; expected[partitions][split]; split++) {
            text.size = 0;
            assert_int_equal(read_split(source, split), 0);
            assert_int_equal(text.size / LINE, expected[partitions][split] - '0');
        }
        source_free(source);
    }
}

static void a_task_and_the_daemon_find_the_same_key(void **state) {
    struct source *hashed = snapshot("log", 4);

    task_metrics.input_bytes = 0;
    assert_false(digest_known(source_key(*state, 1)));
    assert_reads_log(*state, LINES);
    assert_int_equal(task_metrics.input_bytes, LINES * LINE);
    for (uint64_t split = 0; split < 4; split++)
        assert_true(digest_equal(source_key(*state, split), hashed_key(hashed, split)));
    source_free(hashed);
}

static void an_append_changes_only_the_keys_of_the_tail(void **state) {
    struct digest before[4];

    for (uint64_t split = 0; split < 4; split++)
        before[split] = hashed_key(*state, split);

    save_log("longer", 0, LINES + LINES / 4);
    struct source *longer = snapshot("longer", 5);
    for (uint64_t split = 0; split < 4; split++)
        assert_int_equal(digest_equal(hashed_key(longer, split), before[split]), split < 3);
    assert_true(digest_known(hashed_key(longer, 4)));
    source_free(longer);
}

TEST(a_key_depends_on_all_that_records_show) {
    scratch_write("a", "x,y\n1,2\n3,4\n5,6\n7,8\n");
    scratch_write("b", "x,y\n1,2\n3,4\n5,6\n7,8\n");
    scratch_write("c", "x,z\n1,2\n3,4\n5,6\n7,8\n");

    assert_true(same_key("a", "b", SOURCE_CSV, 1));
    assert_true(same_key("a", "c", SOURCE_LINES, 1));
    assert_false(same_key("a", "c", SOURCE_CSV, 1));
    assert_false(same_key("a", "b", SOURCE_WHOLE_TEXT, 0));
}

TEST(a_tiny_file_has_its_key_at_once_and_may_be_touched) {
    save_log("tiny", 0, 3);

    struct source *source = snapshot("tiny", 1);
    assert_true(digest_known(source_key(source, 0)));
    assert_false(digest_known(source_head_digest(source, 0)));
    assert_int_equal(utimensat(AT_FDCWD, "tiny", NULL, 0), 0);
    assert_reads_log(source, 3);
    source_free(source);
}

static void appends_are_invisible(void **state) {
    assert_int_equal(read_split(*state, 1), 0);
    append("log", "more\n");
    assert_reads_log(*state, LINES);
}

static void a_rotated_file_is_found_again(void **state) {
    assert_int_equal(rename("log", "log.1"), 0);
    scratch_write("log", "new\n");
    assert_int_equal(read_split(*state, 0), 0);

    assert_int_equal(rename("log.1", "log.2"), 0);
    assert_reads_log(*state, LINES);
}

static void a_replaced_file_is_stale(void **state) {
    save_log("new", 0, LINES);
    assert_int_equal(rename("new", "log"), 0);
    assert_int_equal(read_split(*state, 0), ESTALE);
    assert_non_null(strstr(error.message, "log was removed or replaced"));
}

static void a_fifo_in_its_place_is_stale(void **state) {
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(rename("fifo", "log"), 0);
    assert_int_equal(read_split(*state, 0), ESTALE);
}

static void a_truncated_file_is_stale(void **state) {
    assert_int_equal(truncate("log", LINES * LINE - 1), 0);
    assert_int_equal(read_split(*state, 0), ESTALE);
}

static void a_longer_rewrite_is_no_append(void **state) {
    save_log("log", 1, 2 * LINES);
    assert_int_equal(read_split(*state, 2), ESTALE);
}

static void a_rewrite_in_place_spares_only_splits_known_to_be_the_same(void **state) {
    hashed_key(*state, 0);
    hashed_key(*state, 1);
    overwrite_line(LINES * 3 / 8);

    assert_int_equal(read_split(*state, 0), 0);
    assert_null(begin(*state, 1));
    assert_int_equal(error.code, ESTALE);
    assert_int_equal(read_split(*state, 2), ESTALE);
}

static void a_rewrite_disguised_as_an_append_is_never_mixed_in(void **state) {
    assert_int_equal(read_split(*state, 1), 0);
    overwrite_line(LINES * 3 / 8);
    overwrite_line(LINES * 5 / 8);
    append("log", "more\n");

    assert_int_equal(read_split(*state, 2), ESTALE);
    assert_int_equal(read_split(*state, 2), ESTALE);
    assert_false(source_hash(*state, 2, &error));
}

static void an_earlier_key_is_not_learnt_beside_one_of_later_contents(void **state) {
    struct source *earlier = snapshot("log", 4);
    struct digest key = hashed_key(earlier, 1);

    source_free(earlier);
    overwrite_line(LINES * 3 / 8);
    overwrite_line(LINES * 5 / 8);
    append("log", "more\n");
    assert_int_equal(read_split(*state, 2), 0);

    source_learn(*state, 1, key);
    assert_false(digest_equal(source_key(*state, 1), key));
}

static void a_rewrite_after_a_proved_append_is_stale(void **state) {
    append("log", "more\n");
    assert_int_equal(read_split(*state, 0), 0);
    assert_int_equal(read_split(*state, 1), 0);
    overwrite_line(LINES * 5 / 8);
    assert_int_equal(read_split(*state, 2), ESTALE);
}

static void a_change_while_a_task_reads_is_stale(void **state) {
    struct reader *reader = begin(*state, 1);

    assert_true(drain(reader));
    overwrite_line(LINES * 3 / 8);
    append("log", "more\n");
    assert_false(confirm(*state, 1, reader));
    assert_int_equal(error.code, ESTALE);
}

static void a_split_read_in_part_is_checked_too(void **state) {
    assert_true(confirm(*state, 1, begin(*state, 1)));
    assert_false(digest_known(source_key(*state, 1)));

    struct reader *reader = begin(*state, 1);
    overwrite_line(LINES * 3 / 8);
    assert_false(confirm(*state, 1, reader));
}

static uint64_t bytes_read_so_far(void) {
    struct buffer counters = {0};

    assert_true(file_load("/proc/self/io", 4096, &counters));
    uint64_t count = strtoull(buffer_string(&counters) + strlen("rchar:"), NULL, 10);
    buffer_release(&counters);
    return count;
}

static void *keep_appending(void *stop) {
    const struct timespec pause = clock_timespec(MILLISECOND / 20);
    int fd = open("log", O_WRONLY | O_APPEND);

    while (!*(atomic_bool *)stop && write(fd, "x", 1) == 1)
        nanosleep(&pause, NULL);
    file_close(&fd);
    return NULL;
}

TEST(a_growing_log_is_read_in_linear_time) {
    enum {
        MANY = 400 * 1000
    };
    atomic_bool stop = false;
    pthread_t writer;

    save_log("log", 0, MANY);
    struct source *source = snapshot("log", 40);
    uint64_t before = bytes_read_so_far();

    assert_int_equal(pthread_create(&writer, NULL, keep_appending, &stop), 0);
    assert_reads_log(source, MANY);
    stop = true;
    pthread_join(writer, NULL);

    assert_in_range(bytes_read_so_far() - before, MANY * LINE, 4 * MANY * LINE);
    source_free(source);
}

TEST(a_cold_job_reads_its_input_once) {
    enum {
        MANY = 100 * 1000
    };

    save_log("log", 0, MANY);
    uint64_t before = bytes_read_so_far();
    struct source *source = snapshot("log", 4);
    assert_in_range(bytes_read_so_far() - before, 1, 8 << 10);

    assert_reads_log(source, MANY);
    assert_in_range(bytes_read_so_far() - before, MANY * LINE, MANY * LINE + (32 << 10));
    source_free(source);
}

static void an_error_counts_lines_from_the_start_of_the_file(void **state) {
    struct reader *reader = begin(*state, 2);
    struct stream *stream = reader_stream(reader);
    struct batch batch;

    assert_true(stream_next(stream, &batch, &error));
    error_format(&error, EIO, "bad");
    error.origin = batch_origin(&batch, 3);
    reader_locate_error(reader, &error);
    assert_string_equal(error.message, "bad\n  in log, line 2005: 000002004");
    stream_free(stream);
    reader_free(reader);
}

/* Every test starts in a new folder, with a source of four splits over "log". */
static int set_up(void **state) {
    if (scratch_enter(&folder) != 0)
        return -1;

    save_log("log", 0, LINES);
    *state = snapshot("log", 4);
    return 0;
}

static int tear_down(void **state) {
    source_free(*state);
    buffer_release(&text);
    return scratch_leave(&folder);
}

#define WITH_LOG(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_LOG(lines_are_divided_as_in_spark),
        WITH_LOG(a_task_and_the_daemon_find_the_same_key),
        WITH_LOG(an_append_changes_only_the_keys_of_the_tail),
        WITH_LOG(a_key_depends_on_all_that_records_show),
        WITH_LOG(a_tiny_file_has_its_key_at_once_and_may_be_touched),
        WITH_LOG(appends_are_invisible),
        WITH_LOG(a_rotated_file_is_found_again),
        WITH_LOG(a_replaced_file_is_stale),
        WITH_LOG(a_fifo_in_its_place_is_stale),
        WITH_LOG(a_truncated_file_is_stale),
        WITH_LOG(a_longer_rewrite_is_no_append),
        WITH_LOG(a_rewrite_in_place_spares_only_splits_known_to_be_the_same),
        WITH_LOG(a_rewrite_disguised_as_an_append_is_never_mixed_in),
        WITH_LOG(an_earlier_key_is_not_learnt_beside_one_of_later_contents),
        WITH_LOG(a_rewrite_after_a_proved_append_is_stale),
        WITH_LOG(a_change_while_a_task_reads_is_stale),
        WITH_LOG(a_split_read_in_part_is_checked_too),
        WITH_LOG(a_growing_log_is_read_in_linear_time),
        WITH_LOG(a_cold_job_reads_its_input_once),
        WITH_LOG(an_error_counts_lines_from_the_start_of_the_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
