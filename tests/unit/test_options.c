/* The shared options, and the machine that their defaults come from. */
#include "scratch.h"

#include <sched.h>

#include "options.h"
#include "resources.h"

static struct engine_options options;
static struct error error;

static int start(void **state) {
    engine_options_init(&options);
    options.library = string_copy("/");
    unsetenv("PYSPARK_PYTHON");
    return scratch_enter(state);
}

static int finish(void **state) {
    engine_options_release(&options);
    return scratch_leave(state);
}

static bool set(const char *name, const char *value) {
    const struct engine_option *option = engine_option_table;

    while (strcmp(option->name, name) != 0)
        option++;
    return option->set(&options, value, &error);
}

static void assert_here(const char *path, const char *relative) {
    char *here = realpath(".", NULL), *expected = string_format("%s/%s", here, relative);

    assert_string_equal(path, expected);
    free(expected);
    free(here);
}

TEST(sizes_take_binary_units_however_spelt) {
    static const struct {
        const char *text;
        uint64_t size;
    } sizes[] = {{"0", 0},           {"4097", 4097},      {"10B", 10},
                 {"2k", 2048},       {"512M", 512 << 20}, {"3MiB", 3 << 20},
                 {"1.5GB", 3 << 29}, {"2T", 2ULL << 40}};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(set("cache-memory", sizes[i].text));
        assert_int_equal(options.cache_memory, sizes[i].size);
    }
}

TEST(nonsense_is_refused_in_one_line_that_names_the_option) {
    static const char *const cases[][2] = {
        {"cache-disk", ""},       {"cache-disk", "-1"},    {"cache-disk", "1e3"},
        {"cache-disk", "0x10"},   {"cache-disk", "1.5"},   {"cache-disk", "1X"},
        {"cache-disk", "nan"},    {"cache-disk", "1M\n2"}, {"cache-disk", "99999999T"},
        {"cache-disk", "1.2.3M"}, {"task-memory", "0"},    {"workers", "0"},
        {"workers", "-2"},        {"workers", "2x"},       {"workers", "99999999999999999999"},
        {"master", "local[0]"},   {"master", "local[2"},   {"master", ""},
        {"conf", "key"},          {"conf", "=value"},      {"cache-dir", ""},
        {"py-files", ","}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(set(cases[i][0], cases[i][1]));
        assert_non_null(strstr(error.message, cases[i][0]));
        assert_null(strchr(error.message, '\n'));
    }
    assert_false(set("conf", "spark.default.parallelism=many"));
}

TEST(a_local_master_sets_the_workers_and_any_other_is_kept) {
    assert_true(set("master", "local-cluster[2,1,1024]"));
    assert_string_equal(options.master, "local-cluster[2,1,1024]");
    assert_true(set("master", "local[7]"));
    assert_null(options.master);
    assert_int_equal(options.workers, 7);
    assert_true(set("master", "local"));
    assert_int_equal(options.workers, 1);
}

TEST(defaults_follow_the_resources_and_parallelism_ignores_the_workers) {
    struct resources resources = resources_measure();

    assert_true(set("workers", "64") && set("cache-dir", "not/yet"));
    assert_true(engine_options_finish(&options, &error));
    assert_int_equal(options.parallelism, resources.cores);
    assert_int_equal(options.cache_memory, resources.memory / 4);
    assert_int_equal(options.task_memory, resources.memory / 4 / 64);
    assert_in_range(options.cache_disk, 1, INT64_MAX);
}

TEST(what_was_given_is_kept_even_if_zero) {
    assert_true(set("cache-memory", "0") && set("cache-disk", "0"));
    assert_true(set("conf", "spark.default.parallelism=11"));
    assert_true(engine_options_finish(&options, &error));
    assert_int_equal(options.cache_memory + options.cache_disk, 0);
    assert_int_equal(options.parallelism, 11);
}

TEST(paths_are_resolved_except_for_a_link_to_python) {
    scratch_write("real/python3.11", "");
    assert_int_equal(symlink("python3.11", "real/python") | symlink("real", "link"), 0);
    setenv("PYSPARK_PYTHON", "./link/python", 1);

    assert_true(set("cache-dir", "link/new/./cache/"));
    assert_true(engine_options_finish(&options, &error));
    assert_here(options.python, "real/python");
    assert_here(options.cache_dir, "real/new/cache");
}

TEST(a_missing_python_or_module_is_named) {
    assert_true(set("python", "no-such-python"));
    assert_false(engine_options_finish(&options, &error));
    assert_non_null(strstr(error.message, "no-such-python"));

    assert_true(set("python", "sh") && set("py-files", ".,absent.py"));
    assert_false(engine_options_finish(&options, &error));
    assert_non_null(strstr(error.message, "absent.py"));
}

static void assert_confined(uint64_t memory, unsigned cores) {
    struct resources resources = {1 << 30, 16};

    resources_apply_cgroups(&resources, "membership", "groups");
    assert_int_equal(resources.memory, memory);
    assert_int_equal(resources.cores, cores);
}

TEST(the_tightest_cgroup_v2_above_us_counts) {
    scratch_write("membership", "0::/outer/inner\n");
    scratch_write("groups/outer/inner/memory.max", "max\n");
    scratch_write("groups/outer/inner/cpu.max", "max 100000\n");
    assert_confined(1 << 30, 16);

    scratch_write("groups/outer/memory.max", "5000\n");
    scratch_write("groups/outer/cpu.max", "250000 100000\n");
    scratch_write("groups/cpu.max", "800000 100000\n");
    assert_confined(5000, 3);
}

TEST(cgroup_v1_counts_also_where_a_container_sees_only_its_own) {
    scratch_write("membership", "4:memory:/docker/1\n3:cpuset:/\n2:cpuacct,cpu:/docker/1\nodd\n");
    scratch_write("groups/memory/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_write("groups/cpu/cpu.cfs_quota_us", "-1\n");
    scratch_write("groups/cpu/cpu.cfs_period_us", "100000\n");
    assert_confined(1 << 30, 16);

    scratch_write("groups/memory/memory.limit_in_bytes", "7000\n");
    scratch_write("groups/cpu/cpu.cfs_quota_us", "50000\n");
    assert_confined(7000, 1);
}

TEST(cores_outside_the_affinity_mask_do_not_count) {
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(resources_measure().cores, 1);
}

#define OPTIONS_TEST(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        OPTIONS_TEST(sizes_take_binary_units_however_spelt),
        OPTIONS_TEST(nonsense_is_refused_in_one_line_that_names_the_option),
        OPTIONS_TEST(a_local_master_sets_the_workers_and_any_other_is_kept),
        OPTIONS_TEST(defaults_follow_the_resources_and_parallelism_ignores_the_workers),
        OPTIONS_TEST(what_was_given_is_kept_even_if_zero),
        OPTIONS_TEST(paths_are_resolved_except_for_a_link_to_python),
        OPTIONS_TEST(a_missing_python_or_module_is_named),
        OPTIONS_TEST(the_tightest_cgroup_v2_above_us_counts),
        OPTIONS_TEST(cgroup_v1_counts_also_where_a_container_sees_only_its_own),
        OPTIONS_TEST(cores_outside_the_affinity_mask_do_not_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
