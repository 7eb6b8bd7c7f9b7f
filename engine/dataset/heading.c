#include "dataset/heading.h"

#include "graph/partition_key.h"
#include "sched/readahead.h"

/* One with a record is never replaced. */
struct known_heading {
    uint64_t partition;
    size_t size;
    char record[];
};

/* Tells the version what has been found, if anything, and gives all that it knows. */
static struct heading exchange(struct version *version, const struct step *step,
                               struct heading found) {
    monitor_lock(engine_monitor(version->engine));
    struct known_heading *known = map_get(&version->headings, map_key_address(step));

    if (!known || (!known->size && (found.record.size || found.partition > known->partition))) {
        free(known);
        known = memory_new(1, sizeof *known + found.record.size);
        *known = (struct known_heading){found.partition, found.record.size};
        if (known->size)
            memcpy(known->record, found.record.data, known->size);
        map_put(&version->headings, map_key_address(step), known);
    }

    struct heading heading = {known->partition, {known->record, known->size}};
    monitor_unlock(engine_monitor(version->engine));
    return heading;
}

/* Moves the search on by one partition, given its output. */
static bool examine(struct heading *heading, struct version *version, const struct step *step,
                    const struct blob *start, struct error *error) {
    struct buffer record = {0};
    size_t size = blob_size(start);
    bool read = blob_read(start, 0, buffer_reserve(&record, size), size, error);

    if (read)
        *heading = exchange(version, step,
                            (struct heading){heading->partition + !size, {record.data, size}});
    buffer_release(&record);
    return read;
}

static struct part nth_partition(void *step, uint64_t index) {
    return (struct part){step, index};
}

static struct blob *find_cached(struct version *version, struct part part, struct error *error) {
    struct result_cache *results = &version->engine->scheduler.results;
    struct digest key = key_content(part, &(struct key_effort){results->cache, 0, NULL});
    struct blob *blob = digest_known(key) ? result_cache_get(results, key, STORAGE_MEMORY_AND_DISK,
                                                             version->evaluation, 0)
                                          : NULL;

    if (!blob)
        error_format(error, EAGAIN, "not computed yet");
    return blob;
}

static struct blob *find_start(struct version *version, struct readahead *readahead,
                               uint64_t partition, struct header_search search,
                               struct error *error) {
    if (!search.job)
        return find_cached(version, nth_partition(readahead->context, partition), error);

    struct task *task = readahead_seek(readahead, partition, search.waiter);
    if (readahead->streak)
        readahead_fill(readahead, search.waiter);

    struct blob *start = planner_await(search.job, task, search.waiter, error);
    return start ? blob_retain(start) : NULL;
}

bool heading_find(struct heading *heading, struct version *version, struct step *step, uint64_t end,
                  struct header_search search, struct error *error) {
    struct readahead readahead = {
        .job = search.job, .count = end, .part_at = nth_partition, .context = step};
    bool going = true;

    *heading = exchange(version, step, (struct heading){0});
    if (!heading->record.size && heading->partition < end && !search.job && !search.in_cache)
        return error_set(error, EAGAIN, "not computed yet");

    while (going && !heading->record.size && heading->partition < end) {
        struct blob *start = find_start(version, &readahead, heading->partition, search, error);

        going = start && examine(heading, version, step, start, error);
        blob_release(start);
    }
    if (search.job)
        readahead_stop(&readahead);
    return going;
}
