#include "dataset/csv_header.h"

#include "graph/partition_key.h"
#include "sched/readahead.h"

static struct csv_header exchange_head(struct version *version, const struct step *step,
                                       const struct csv_header *found) {
    monitor_lock(engine_monitor(version->engine));
    struct csv_header *head = map_get(&version->csv_headers, map_key_address(step));
    if (!head) {
        head = NEW(struct csv_header);
        map_put(&version->csv_headers, map_key_address(step), head);
    }
    if (found && !head->render && found->partition >= head->partition)
        *head = *found;

    struct csv_header known = *head;
    monitor_unlock(engine_monitor(version->engine));
    return known;
}

/* Moves the search on by one partition, given what that starts with. */
static bool examine(struct csv_header *head, const struct resolved_target *resolved,
                    uint64_t render_option, const struct blob *start, struct error *error) {
    struct derivation render = {.kind = STEP_RENDER, .option = render_option};
    struct buffer record = {0};
    size_t size = blob_size(start);

    bool read = blob_read(start, 0, buffer_reserve(&record, size), size, error);
    if (read && size) {
        render.body = (struct slice){record.data, size};
        head->render = evaluation_derive(resolved->version->evaluation, resolved->step, render);
        render.flags = STEP_FIRST_PART;
        head->first_render =
            evaluation_derive(resolved->version->evaluation, resolved->step, render);
    }
    head->partition += read && !size;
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

bool csv_header_find(struct csv_header *head, const struct resolved_target *resolved,
                     uint64_t render_option, uint64_t end, struct header_search search,
                     struct error *error) {
    struct version *version = resolved->version;
    struct readahead readahead = {.job = search.job, .count = end, .part_at = nth_partition};
    bool going = true;

    *head = exchange_head(version, resolved->step, NULL);
    if (!head->render && head->partition < end && !search.job && !search.in_cache)
        return error_set(error, EAGAIN, "not computed yet");

    readahead.context = evaluation_derive(version->evaluation, resolved->step,
                                          (struct derivation){.kind = STEP_LIMIT, .option = 1});
    while (going && !head->render && head->partition < end) {
        struct blob *start = find_start(version, &readahead, head->partition, search, error);

        going = start && examine(head, resolved, render_option, start, error);
        blob_release(start);
    }
    if (search.job)
        readahead_stop(&readahead);

    *head = exchange_head(version, resolved->step, head);
    return going;
}
