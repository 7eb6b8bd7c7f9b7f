/* What a watchlist takes for a change, and what it does not. */
#include "scratch.h"

#include "base/clock.h"
#include "source/watch/watchlist.h"

static struct watchlist *list, *other;

static int start(void **state) {
    list = watchlist_new();
    other = watchlist_new();
    return scratch_enter(state);
}

static int finish(void **state) {
    watchlist_free(list);
    watchlist_free(other);
    return scratch_leave(state);
}

static void watch_input(const char *path) {
    struct stat status;

    watchlist_add_status(list, path, stat(path, &status) == 0 ? &status : NULL);
    watchlist_settle(list);
}

static void set_mtime(const char *path, time_t seconds) {
    const struct timespec times[] = {{seconds, 0}, {seconds, 0}};

    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static bool merge_other(bool verify) {
    struct buffer encoded = {0};

    watchlist_encode(other, &encoded);
    bool merged = watchlist_merge(list, buffer_slice(&encoded), verify);
    buffer_release(&encoded);
    return merged;
}

static uint64_t bytes_read_so_far(void) {
    struct buffer text = {0};

    assert_true(file_load("/proc/self/io", 4096, &text));
    uint64_t bytes = strtoull(buffer_string(&text) + strlen("rchar:"), NULL, 10);
    buffer_release(&text);
    return bytes;
}

TEST(an_input_rewritten_at_once_with_its_size_and_mtime_has_changed) {
    for (int round = 0; round < 20; round++) {
        watchlist_free(list);
        list = watchlist_new();
        scratch_write("input", "old");
        set_mtime("input", 1000);
        watch_input("input");
        assert_true(watchlist_current(list));

        scratch_write("input", "new");
        set_mtime("input", 1000);
        assert_false(watchlist_current(list));
    }
}

TEST(an_input_that_appears_has_changed) {
    watch_input("input");
    assert_true(watchlist_current(list));
    scratch_write("input", "");
    assert_false(watchlist_current(list));
}

TEST(a_touch_or_an_undone_edit_of_a_side_file_is_no_change) {
    scratch_write("side", "old");
    watchlist_add_content(list, "side");
    scratch_write("side", "new");
    assert_false(watchlist_current(list));
    assert_int_equal(unlink("side"), 0);
    assert_false(watchlist_current(list));

    scratch_write("side", "old");
    set_mtime("side", 1000);
    assert_true(watchlist_current(list));
}

TEST(a_side_file_is_read_only_until_its_status_can_be_trusted) {
    const struct timespec a_while = clock_timespec(100 * MILLISECOND);

    scratch_write("side", "");
    assert_int_equal(truncate("side", 1 << 20), 0);
    watchlist_add_content(list, "side");
    nanosleep(&a_while, NULL);
    assert_true(watchlist_current(list));

    uint64_t before = bytes_read_so_far();
    assert_true(watchlist_current(list));
    assert_in_range(bytes_read_so_far() - before, 0, 4096);
}

TEST(bytes_that_the_caller_read_count_and_not_those_there_now) {
    scratch_write("script", "new");
    watchlist_add_bytes(list, "script", slice_of("old"));
    assert_false(watchlist_current(list));
    scratch_write("script", "old");
    assert_true(watchlist_current(list));
}

TEST(a_folder_changes_with_its_names_alone) {
    scratch_write("folder/a", "old");
    watchlist_add_content(list, "folder");
    scratch_write("folder/a", "new");
    assert_true(watchlist_current(list));
    scratch_write("folder/b", "");
    assert_false(watchlist_current(list));
    assert_int_equal(unlink("folder/b"), 0);
    assert_true(watchlist_current(list));
}

TEST(pipes_devices_and_link_loops_are_not_read) {
    assert_int_equal(mkfifo("pipe", 0600) | symlink("loop", "loop"), 0);
    watchlist_add_content(list, "pipe");
    watchlist_add_content(list, "loop");
    watchlist_add_content(list, "/dev/zero");
    assert_true(watchlist_current(list));

    assert_int_equal(unlink("pipe"), 0);
    scratch_write("pipe", "");
    assert_false(watchlist_current(list));
}

TEST(the_newest_time_follows_a_touch_and_is_not_fooled_by_an_old_mtime) {
    time_t now = time(NULL);

    scratch_write("side", "");
    set_mtime("side", 1000);
    watchlist_add_content(list, "side");
    assert_in_range(watchlist_newest(list).tv_sec, now - 2, now + 60);

    set_mtime("side", now + 1000);
    assert_true(watchlist_current(list));
    assert_int_equal(watchlist_newest(list).tv_sec, now + 1000);
}

TEST(settling_does_not_wait_for_a_clock_that_is_a_day_ahead) {
    struct stat status = {.st_ctim = {time(NULL) + 86400, 1}};

    watchlist_add_status(list, "remote", &status);
    watchlist_settle(list);
    assert_true(time(NULL) < status.st_ctim.tv_sec);
}

TEST(a_merged_list_is_watched_too) {
    scratch_write("side", "old");
    watchlist_add_content(other, "side");
    assert_true(merge_other(true));
    assert_true(merge_other(true));
    scratch_write("side", "new");
    assert_false(watchlist_current(list));
}

TEST(a_list_that_saw_a_path_otherwise_adds_nothing) {
    watchlist_add_content(other, "absent");
    watchlist_add_bytes(other, "side", slice_of("old"));
    scratch_write("side", "new");
    assert_false(merge_other(true));

    watchlist_add_content(list, "side");
    assert_false(merge_other(false));
    scratch_write("absent", "");
    assert_true(watchlist_current(list));
}

TEST(a_list_cut_short_adds_nothing) {
    struct buffer encoded = {0}, result = {0};

    watchlist_add_content(other, "absent");
    watchlist_encode(other, &encoded);
    for (size_t size = 1; size < encoded.size; size++)
        assert_false(watchlist_merge(list, (struct slice){encoded.data, size}, false));
    watchlist_encode(list, &result);
    assert_int_equal(result.size, 0);
    buffer_release(&encoded);
}

#define WATCH_TEST(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(an_input_rewritten_at_once_with_its_size_and_mtime_has_changed),
        WATCH_TEST(an_input_that_appears_has_changed),
        WATCH_TEST(a_touch_or_an_undone_edit_of_a_side_file_is_no_change),
        WATCH_TEST(a_side_file_is_read_only_until_its_status_can_be_trusted),
        WATCH_TEST(bytes_that_the_caller_read_count_and_not_those_there_now),
        WATCH_TEST(a_folder_changes_with_its_names_alone),
        WATCH_TEST(pipes_devices_and_link_loops_are_not_read),
        WATCH_TEST(the_newest_time_follows_a_touch_and_is_not_fooled_by_an_old_mtime),
        WATCH_TEST(settling_does_not_wait_for_a_clock_that_is_a_day_ahead),
        WATCH_TEST(a_merged_list_is_watched_too),
        WATCH_TEST(a_list_that_saw_a_path_otherwise_adds_nothing),
        WATCH_TEST(a_list_cut_short_adds_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
