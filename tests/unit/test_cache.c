/* Both tiers of the cache and its notes, through cache.h and the files in the folder. */
#include "scratch.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cache/cache.h"
#include "cache/memory_tier.h"

enum {
    SMALL = 4000, /* one block on the disk */
    BLOCK = 4096,
    LARGE = 300 << 10,
    META = sizeof(uint64_t),
    SMALL_COST = MEMORY_TIER_OVERHEAD + META + SMALL,
    LARGE_COST = MEMORY_TIER_OVERHEAD + META + LARGE,
    PLENTY = 64 << 20
};

static struct cache *cache;

static struct cache *open_cache(uint64_t memory, uint64_t disk) {
    struct error error;
    struct cache *opened = cache_new("cache", memory, disk, &error);

    assert_non_null(opened);
    return opened;
}

static void remount(uint64_t memory, uint64_t disk) {
    cache_free(cache);
    cache = open_cache(memory, disk);
}

static int finish(void **state) {
    cache_free(cache);
    cache = NULL;
    return scratch_leave(state);
}

static struct digest key(uint64_t number) {
    return digest_join_number((struct digest){0}, number);
}

static char *bytes_of(uint64_t seed, size_t size) {
    char *bytes = memory_new(size, 1);

    for (size_t i = 0; i < size; i += 7)
        bytes[i] = (char)(seed + i / 7 + i / 4099);
    return bytes;
}

/* A blob whose metadata is the seed of its bytes. What the head cannot hold goes to `place`. */
static struct blob *blob_of(uint64_t seed, size_t size, enum blob_place place) {
    struct blob *blob = blob_new();
    char *bytes = bytes_of(seed, size);
    size_t head = MIN(size, BLOB_HEAD_LIMIT);

    buffer_append(&blob->meta, &seed, sizeof seed);
    buffer_append(&blob->head, bytes, head);
    if (size > head) {
        blob->regions[place] =
            (struct blob_region){memfd_create("test", MFD_CLOEXEC), 0, size - head};
        assert_true(file_write_at(blob->regions[place].fd, bytes + head, size - head, 0));
    }
    free(bytes);
    return blob;
}

static bool is_blob_of(const struct blob *blob, uint64_t seed, size_t size) {
    char *expected = bytes_of(seed, size), *found = memory_new(size, 1);
    struct error error;
    bool same = blob_size(blob) == size && blob_read(blob, 0, found, size, &error) &&
                memcmp(found, expected, size) == 0 &&
                slice_equal(buffer_slice(&blob->meta), (struct slice){(char *)&seed, META});

    free(expected);
    free(found);
    return same;
}

static void put_as(uint64_t number, struct blob *blob, enum storage_level level, uint64_t job) {
    cache_put(cache, key(number), blob, level, job);
    blob_release(blob);
}

static void put(uint64_t number, size_t size) {
    put_as(number, blob_of(number, size, BLOB_MEMORY), STORAGE_MEMORY_AND_DISK, 0);
}

static struct blob *get(uint64_t number) {
    return cache_get(cache, key(number), STORAGE_MEMORY_AND_DISK, 0);
}

static void assert_hit(uint64_t number, size_t size) {
    struct blob *blob = get(number);

    assert_true(blob && is_blob_of(blob, number, size));
    blob_release(blob);
}

static bool has(uint64_t number) {
    struct buffer meta = {0};
    bool found = cache_peek(cache, key(number), &meta);

    buffer_release(&meta);
    return found;
}

/* `expected` has a digit for each of the keys from 0 that is there, and a dot for the others. */
static void assert_kept(const char *expected) {
    char found[11] = {0};

    for (size_t i = 0; expected[i]; i++)
        found[i] = has(i) ? (char)('0' + i) : '.';
    assert_string_equal(found, expected);
}

static size_t count_matches(const char *pattern) {
    glob_t matches = {0};
    size_t count = glob(pattern, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;

    globfree(&matches);
    return count;
}

static size_t entry_files(void) {
    return count_matches("cache/v1/entries/[0-9a-f]*");
}

static const char *path_of(uint64_t number) {
    static char path[64];

    snprintf(path, sizeof path, "cache/v1/entries/%s", digest_hex(key(number)).text);
    return path;
}

static void flip(const char *path, uint64_t offset) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    char byte = 0;

    assert_int_equal(file_read_at(fd, &byte, 1, offset), 1);
    byte ^= 1;
    assert_true(file_write_at(fd, &byte, 1, offset));
    file_close(&fd);
}

TEST(memory_evicts_the_least_recently_used_and_asking_is_no_use) {
    remount(3 * SMALL_COST, 0);
    for (int i = 0; i < 3; i++)
        put(i, SMALL);
    assert_hit(0, SMALL);
    assert_true(has(1));
    put(3, SMALL);

    assert_kept("0.23");
    assert_int_equal(cache_counters(cache).evictions, 1);
    assert_int_equal(cache_counters(cache).memory_bytes, 3 * SMALL_COST);
}

TEST(empty_entries_are_bounded) {
    remount(10 * (MEMORY_TIER_OVERHEAD + META), 0);
    for (int i = 0; i < 100; i++)
        put(i, 0);
    assert_int_equal(cache_counters(cache).evictions, 90);
    assert_hit(99, 0);
}

TEST(descriptors_are_bounded_by_a_share_of_the_limit) {
    struct rlimit before, low;
    size_t idle = count_matches("/proc/self/fd/*");

    getrlimit(RLIMIT_NOFILE, &before);
    low = (struct rlimit){32, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    remount(PLENTY, 0);
    setrlimit(RLIMIT_NOFILE, &before);

    put(0, SMALL);
    for (int i = 1; i < 40; i++)
        put(i, LARGE);
    assert_int_equal(cache_counters(cache).memory_bytes, SMALL_COST + 8 * LARGE_COST);
    assert_in_range(count_matches("/proc/self/fd/*"), 0, idle + 9);
}

TEST(a_pinned_entry_leaves_last_and_counts_until_it_is_unpinned) {
    remount(2 * LARGE_COST, 0);
    put(0, LARGE);
    struct blob *pinned = get(0);
    put(1, LARGE);
    put(2, LARGE);
    assert_kept("0.2");

    cache_drop(cache, key(0));
    assert_true(is_blob_of(pinned, 0, LARGE));
    assert_int_equal(cache_headroom(cache), 2 * LARGE_COST - LARGE);
    blob_release(pinned);
    assert_int_equal(cache_headroom(cache), 2 * LARGE_COST);
}

TEST(an_entry_that_cannot_enter_evicts_nothing) {
    remount(2 * SMALL_COST, 0);
    put(0, SMALL);
    put_as(1, blob_of(1, SMALL, BLOB_MEMORY), STORAGE_MEMORY, 7);
    put_as(2, blob_of(2, SMALL + 1, BLOB_MEMORY), STORAGE_MEMORY, 7);
    put(3, LARGE);
    assert_kept("01..");
}

TEST(a_scan_larger_than_both_tiers_keeps_its_start) {
    remount(2 * SMALL_COST, 4 * BLOCK);
    for (int i = 0; i < 8; i++)
        put_as(i, blob_of(i, SMALL, BLOB_MEMORY), STORAGE_MEMORY, 1);
    assert_kept("01......");

    remount(0, 4 * BLOCK);
    for (int i = 0; i < 8; i++)
        put_as(i, blob_of(i, SMALL, BLOB_MEMORY), STORAGE_MEMORY_AND_DISK, 1);
    remount(0, 4 * BLOCK);
    assert_kept("0123....");
}

TEST(each_level_goes_to_its_own_tiers) {
    remount(PLENTY, PLENTY);
    put_as(0, blob_of(0, SMALL, BLOB_MEMORY), STORAGE_MEMORY, 0);
    put_as(1, blob_of(1, SMALL, BLOB_MEMORY), STORAGE_DISK, 0);
    put_as(2, blob_of(2, LARGE, BLOB_DISK), STORAGE_MEMORY_AND_DISK, 0);
    put_as(3, blob_of(3, SMALL, BLOB_MEMORY), STORAGE_NONE, 0);
    assert_kept("012.");
    assert_int_equal(cache_counters(cache).memory_bytes, SMALL_COST);

    remount(PLENTY, PLENTY);
    assert_kept(".12.");
    blob_release(cache_get(cache, key(1), STORAGE_DISK, 0));
    assert_int_equal(cache_counters(cache).memory_bytes, 0);
    assert_hit(2, LARGE);
    assert_int_equal(cache_counters(cache).memory_bytes, LARGE_COST);
}

TEST(entries_of_every_size_come_back_with_or_without_memory) {
    const size_t sizes[] = {0, 1, BLOB_HEAD_LIMIT, BLOB_HEAD_LIMIT + 1, 256 << 10, 1000001};

    remount(0, PLENTY);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        put(i, sizes[i]);
    for (uint64_t memory = 0; memory <= PLENTY; memory += PLENTY) {
        remount(memory, PLENTY);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            assert_hit(i, sizes[i]);
    }

    struct blob *small = get(2);
    assert_int_equal(small->head.size, BLOB_HEAD_LIMIT);
    assert_true(small->regions[BLOB_MEMORY].fd < 0 && small->regions[BLOB_DISK].fd < 0);
    blob_release(small);
}

TEST(writing_waits_until_the_engine_rests) {
    const struct timespec a_while = clock_timespec(200 * MILLISECOND);

    remount(PLENTY, PLENTY);
    cache_set_busy(cache, true);
    put(0, SMALL);
    nanosleep(&a_while, NULL);
    assert_int_equal(entry_files(), 0);

    cache_set_busy(cache, false);
    for (int tries = 0; tries < 300 && !cache_counters(cache).disk_bytes; tries++)
        nanosleep(&a_while, NULL);
    assert_int_equal(cache_counters(cache).disk_bytes, BLOCK);
}

TEST(what_is_evicted_before_it_is_written_is_not_lost_or_hoarded) {
    remount(2 * LARGE_COST, PLENTY);
    cache_set_busy(cache, true);
    for (int i = 0; i < 60; i++)
        put(i, LARGE);
    assert_in_range(entry_files(), 60 - 3 - (8 << 20) / LARGE, 60);
    for (int i = 0; i < 60; i++)
        assert_hit(i, LARGE);
}

TEST(a_hit_in_memory_or_on_disk_counts_on_disk_after_a_remount) {
    remount(PLENTY, 4 * BLOCK);
    for (int i = 0; i < 4; i++)
        put(i, SMALL);
    remount(PLENTY, 4 * BLOCK);
    assert_hit(0, SMALL);
    assert_hit(1, SMALL);
    assert_hit(0, SMALL);

    remount(PLENTY, 4 * BLOCK);
    put(4, SMALL);
    remount(PLENTY, 4 * BLOCK);
    assert_kept("01.34");
    remount(PLENTY, 2 * BLOCK);
    assert_kept("0...4");
}

TEST(a_dropped_or_replaced_entry_never_returns) {
    remount(PLENTY, PLENTY);
    put(0, SMALL);
    put(1, SMALL);
    remount(PLENTY, PLENTY);
    put(2, SMALL);
    cache_drop(cache, key(0));
    put_as(1, blob_of(9, SMALL, BLOB_MEMORY), STORAGE_MEMORY, 0);
    cache_drop(cache, key(2));

    remount(PLENTY, PLENTY);
    assert_kept("...");
    assert_int_equal(cache_counters(cache).disk_bytes, 0);
}

TEST(damage_anywhere_in_an_entry_is_a_miss_that_removes_it) {
    const uint64_t offsets[] = {0, 8, 16, 32, 39, 40, 47, 48, 64, 72, 64 + META + LARGE - 1};
    const size_t flipped = COUNT_OF(offsets);

    remount(0, PLENTY);
    for (size_t i = 0; i < flipped + 3; i++)
        put(i, LARGE);
    remount(PLENTY, PLENTY);
    for (size_t i = 0; i < flipped; i++)
        flip(path_of(i), offsets[i]);
    assert_int_equal(truncate(path_of(flipped), 0), 0);
    assert_int_equal(truncate(path_of(flipped + 1), LARGE), 0);
    assert_int_equal(truncate(path_of(flipped + 2), 2 * LARGE), 0);

    for (size_t i = 0; i < flipped + 3; i++)
        assert_null(get(i));
    assert_int_equal(entry_files(), 0);
}

TEST(an_entry_under_another_name_is_a_miss) {
    remount(0, PLENTY);
    put(0, SMALL);
    remount(0, PLENTY);
    assert_int_equal(rename(path_of(0), "moved"), 0);
    assert_int_equal(rename("moved", path_of(1)), 0);
    assert_null(get(1));
}

TEST(two_mounts_share_entries_and_one_limit) {
    struct cache *mounts[] = {open_cache(0, 5 * BLOCK), open_cache(0, 5 * BLOCK)};

    for (int i = 0; i < 40; i++) {
        cache = mounts[i % 2];
        put(i, SMALL);
    }
    cache_free(mounts[0]);
    remount(0, PLENTY);
    assert_int_equal(entry_files(), 5);
    assert_int_equal(cache_counters(cache).disk_bytes, 5 * BLOCK);

    /* Which five depends on how the two writers overlap. */
    int kept = 0;
    for (int i = 0; i < 40; i++) {
        if (has(i)) {
            assert_hit(i, SMALL);
            kept++;
        }
    }
    assert_int_equal(kept, 5);
}

TEST(a_folder_that_was_emptied_or_miscounted_recovers) {
    remount(0, 2 * BLOCK);
    put(0, SMALL);
    remount(0, 2 * BLOCK);
    assert_int_equal(scratch_remove("cache"), 0);
    assert_null(get(0));
    put(1, SMALL);
    put(2, SMALL);

    remount(0, 2 * BLOCK);
    flip("cache/v1/entries/ledger", 1);
    remount(0, 2 * BLOCK);
    assert_kept(".12");
    assert_int_equal(cache_counters(cache).disk_bytes, 2 * BLOCK);
}

TEST(a_failed_write_means_not_cached_and_leaves_nothing) {
    struct rlimit before, low;

    remount(PLENTY, PLENTY);
    cache_set_busy(cache, true);
    put(0, LARGE);
    put(1, SMALL);

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    low = (struct rlimit){LARGE / 2, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &low);
    remount(PLENTY, PLENTY);
    setrlimit(RLIMIT_FSIZE, &before);

    assert_kept(".1");
    assert_int_equal(count_matches("cache/v1/entries/*"), 2);
}

TEST(the_folder_is_private_even_without_a_disk_tier) {
    struct error error;
    struct stat status;

    remount(0, 0);
    assert_int_equal(stat("cache", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);

    assert_int_equal(chmod("cache", 0770), 0);
    assert_null(cache_new("cache", 0, 0, &error));
    assert_non_null(strstr(error.message, "others can write"));
}

static void assert_note(uint64_t number, const char *expected) {
    struct buffer note = {0};
    bool found = cache_get_note(cache, key(number), true, &note);

    assert_string_equal(found ? buffer_string(&note) : "forgotten", expected);
    buffer_release(&note);
}

TEST(only_lasting_notes_outlive_a_mount_and_the_last_wins) {
    remount(0, PLENTY);
    cache_put_note(cache, key(0), slice_of("passing"), false);
    cache_put_note(cache, key(1), slice_of("first"), true);
    cache_put_note(cache, key(1), slice_of("last"), true);
    assert_note(0, "passing");

    remount(0, PLENTY);
    assert_note(0, "forgotten");
    assert_note(1, "last");
    assert_int_equal(cache_counters(cache).disk_bytes + cache_counters(cache).memory_bytes, 0);
}

TEST(a_running_mount_learns_the_notes_of_another) {
    remount(0, PLENTY);
    for (int i = 0; i < 2; i++) {
        struct cache *neighbour = open_cache(0, PLENTY);

        assert_note(i, "forgotten");
        cache_put_note(neighbour, key(i), slice_of("news"), true);
        cache_free(neighbour);
        assert_note(i, "news");
    }
}

TEST(a_damaged_note_costs_only_itself) {
    remount(0, PLENTY);
    cache_put_note(cache, key(0), slice_of("zero"), true);
    cache_put_note(cache, key(1), slice_of("one"), true);
    remount(0, PLENTY);
    flip("cache/v1/notes", 5);
    assert_note(0, "forgotten");
    assert_note(1, "one");
}

TEST(the_oldest_notes_are_forgotten_on_disk) {
    remount(0, BLOCK);
    for (int i = 0; i < 10000; i++)
        cache_put_note(cache, key(i), slice_of("note"), true);
    remount(0, BLOCK);
    assert_note(10000 - (64 << 10) / 32, "forgotten");
    assert_note(9500, "note");
    assert_note(9999, "note");
}

TEST(a_small_cache_keeps_few_notes_in_memory) {
    remount(SMALL_COST, 0);
    for (int i = 0; i < 10000; i++)
        cache_put_note(cache, key(i), slice_of("note"), false);
    assert_note(0, "forgotten");
    assert_note(9000, "note");
}

/* Each thread owns eight keys and knows their versions, but reads everyone's. */
static void *churn(void *argument) {
    unsigned thread = *(const unsigned *)argument, seed = thread;
    uint64_t versions[8] = {0};
    unsigned wrong = 0;

    for (uint64_t step = 1; step <= 600; step++) {
        unsigned own = (unsigned)rand_r(&seed) % 8, action = (unsigned)rand_r(&seed) % 8;
        uint64_t number = thread * 8 + own;
        size_t size = own % 2 ? SMALL : BLOB_HEAD_LIMIT + SMALL;

        if (action < 2) {
            versions[own] = step;
            put_as(number, blob_of(step, size, BLOB_MEMORY), 1 + step % 3, step / 16);
        } else if (action == 2) {
            versions[own] = 0;
            cache_drop(cache, key(number));
        } else if (action == 3) {
            blob_release(get((number + 8) % 32));
        } else {
            struct blob *blob = get(number);

            wrong += blob && !is_blob_of(blob, versions[own], size);
            blob_release(blob);
        }

        struct cache_counters counters = cache_counters(cache);
        wrong += counters.memory_bytes > counters.memory_limit;
        wrong += counters.disk_bytes > counters.disk_limit;
    }
    return wrong ? cache : NULL;
}

TEST(threads_get_only_the_latest_version_within_the_limits) {
    unsigned numbers[] = {0, 1, 2, 3};
    pthread_t threads[COUNT_OF(numbers)];
    void *failed[COUNT_OF(threads)];

    remount(LARGE, 2 * LARGE);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, churn, &numbers[i]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], &failed[i]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_null(failed[i]);
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(memory_evicts_the_least_recently_used_and_asking_is_no_use),
        CACHE_TEST(empty_entries_are_bounded),
        CACHE_TEST(descriptors_are_bounded_by_a_share_of_the_limit),
        CACHE_TEST(a_pinned_entry_leaves_last_and_counts_until_it_is_unpinned),
        CACHE_TEST(an_entry_that_cannot_enter_evicts_nothing),
        CACHE_TEST(a_scan_larger_than_both_tiers_keeps_its_start),
        CACHE_TEST(each_level_goes_to_its_own_tiers),
        CACHE_TEST(entries_of_every_size_come_back_with_or_without_memory),
        CACHE_TEST(writing_waits_until_the_engine_rests),
        CACHE_TEST(what_is_evicted_before_it_is_written_is_not_lost_or_hoarded),
        CACHE_TEST(a_hit_in_memory_or_on_disk_counts_on_disk_after_a_remount),
        CACHE_TEST(a_dropped_or_replaced_entry_never_returns),
        CACHE_TEST(damage_anywhere_in_an_entry_is_a_miss_that_removes_it),
        CACHE_TEST(an_entry_under_another_name_is_a_miss),
        CACHE_TEST(two_mounts_share_entries_and_one_limit),
        CACHE_TEST(a_folder_that_was_emptied_or_miscounted_recovers),
        CACHE_TEST(a_failed_write_means_not_cached_and_leaves_nothing),
        CACHE_TEST(the_folder_is_private_even_without_a_disk_tier),
        CACHE_TEST(only_lasting_notes_outlive_a_mount_and_the_last_wins),
        CACHE_TEST(a_running_mount_learns_the_notes_of_another),
        CACHE_TEST(a_damaged_note_costs_only_itself),
        CACHE_TEST(the_oldest_notes_are_forgotten_on_disk),
        CACHE_TEST(a_small_cache_keeps_few_notes_in_memory),
        CACHE_TEST(threads_get_only_the_latest_version_within_the_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
