#include "dataset/layout.h"

#include <sys/stat.h>

#include "graph/partition_key.h"
#include "sched/readahead.h"

/* The first record of a step, as far as it has been looked for. */
struct csv_head {
    uint64_t partition;                 /* all before it are empty */
    struct step *first_render, *render; /* NULL until a record is found there */
};

static enum render_format format_of(const struct resolved_target *resolved) {
    static const struct {
        const char *ending;
        enum render_format format;
    } endings[] = {
        {".excel.csv", RENDER_EXCEL_CSV}, {".csv", RENDER_CSV}, {".jsonl", RENDER_JSONL}};
    const struct version *version = resolved->version;
    size_t length = strlen(version->target.name);

    if (!resolved->is_dataset || version->target.kind != TARGET_SCRIPT ||
        version->run->on_terminal || version->lines)
        return RENDER_TEXT;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i].ending);

        if (length >= ending && !strcmp(version->target.name + length - ending, endings[i].ending))
            return endings[i].format;
    }
    return RENDER_TEXT;
}

static struct step *derive(const struct layout *layout, struct step *parent, enum step_kind kind,
                           uint64_t option) {
    return script_run_derive(layout->version->run, parent,
                             (struct derivation){.kind = kind, .option = option});
}

/* Each partition's own count or sum is kept, so that an append redoes only the last. */
static struct step *derive_total(const struct layout *layout, struct step *step,
                                 enum step_kind kind) {
    struct step *parts =
        script_run_derive(layout->version->run, step,
                          (struct derivation){.kind = kind, .level = STORAGE_MEMORY_AND_DISK});

    return derive(layout, derive(layout, parts, STEP_COALESCE, 0), STEP_SUM, 0);
}

static struct csv_head exchange_head(struct version *version, const struct step *step,
                                     const struct csv_head *found) {
    monitor_lock(engine_monitor(version->engine));
    struct csv_head *head = map_get(&version->csv_heads, map_key_address(step));
    if (!head) {
        head = NEW(struct csv_head);
        map_put(&version->csv_heads, map_key_address(step), head);
    }
    if (found && !head->render && found->partition >= head->partition)
        *head = *found;

    struct csv_head known = *head;
    monitor_unlock(engine_monitor(version->engine));
    return known;
}

/* Moves the search on by one partition, given what that starts with. */
static bool examine(struct csv_head *head, const struct resolved_target *resolved,
                    const struct blob *start, struct error *error) {
    struct derivation render = {.kind = STEP_RENDER, .option = format_of(resolved)};
    struct buffer record = {0};
    size_t size = blob_size(start);

    bool read = blob_read(start, 0, buffer_reserve(&record, size), size, error);
    if (read && size) {
        render.body = (struct slice){record.data, size};
        head->render = script_run_derive(resolved->version->run, resolved->step, render);
        render.flags = STEP_FIRST_PART;
        head->first_render = script_run_derive(resolved->version->run, resolved->step, render);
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
    struct blob *blob =
        digest_known(key) ? result_cache_get(results, key, STORAGE_MEMORY_AND_DISK, version->run, 0)
                          : NULL;

    if (!blob)
        error_format(error, EAGAIN, "not computed yet");
    return blob;
}

static struct blob *find_start(struct version *version, struct readahead *readahead,
                               uint64_t partition, struct layout_search search,
                               struct error *error) {
    if (!search.job)
        return find_cached(version, nth_partition(readahead->context, partition), error);

    struct task *task = readahead_seek(readahead, partition, search.waiter);
    if (readahead->streak)
        readahead_fill(readahead, search.waiter);

    struct blob *start = planner_await(search.job, task, search.waiter, error);
    return start ? blob_retain(start) : NULL;
}

static bool lay_out_csv(struct layout *layout, const struct resolved_target *resolved,
                        struct layout_search search, struct error *error) {
    struct csv_head head = exchange_head(layout->version, resolved->step, NULL);
    uint64_t end = layout->first + layout->count;
    struct readahead readahead = {.job = search.job, .count = end, .part_at = nth_partition};
    bool going = true;

    if (!head.render && head.partition < end && !search.job && !search.in_cache)
        return error_set(error, EAGAIN, "not computed yet");

    readahead.context = derive(layout, resolved->step, STEP_LIMIT, 1);
    while (going && !head.render && head.partition < end) {
        struct blob *start = find_start(layout->version, &readahead, head.partition, search, error);

        going = start && examine(&head, resolved, start, error);
        blob_release(start);
    }
    if (search.job)
        readahead_stop(&readahead);

    head = exchange_head(layout->version, resolved->step, &head);
    layout->first = MIN(MAX(layout->first, head.partition), end);
    layout->count = end - layout->first;
    layout->first_render = layout->first == head.partition ? head.first_render : head.render;
    layout->render = head.render;
    return going;
}

bool layout_init(struct layout *layout, const struct resolved_target *resolved,
                 struct content content, struct layout_search search, struct error *error) {
    struct step *lines = resolved->is_dataset ? resolved->version->lines : NULL;
    struct step *step = lines ?: resolved->step;
    enum render_format format = format_of(resolved);

    *layout = (struct layout){resolved->version, content, 0, step->partitions, NULL, step};
    switch (content.kind) {
    case CONTENT_TAKE:
        return true;
    case CONTENT_COUNT:
    case CONTENT_SUM:
        step = derive_total(layout, resolved->step,
                            content.kind == CONTENT_COUNT ? STEP_COUNT : STEP_SUM);
        format = RENDER_TEXT;
        layout->count = 1;
        break;
    case CONTENT_PART:
        if (content.number >= step->partitions)
            return error_set(error, ENOENT, "there is no such partition");
        layout->first = content.number;
        layout->count = 1;
        break;
    case CONTENT_DATA:
        break;
    }

    if (format == RENDER_CSV || format == RENDER_EXCEL_CSV)
        return lay_out_csv(layout, resolved, search, error);
    layout->first_render = layout->render = derive(layout, step, STEP_RENDER, format);
    return true;
}

bool layout_has_piece(const struct layout *layout, uint64_t index, uint64_t records) {
    return index < layout->count &&
           (layout->content.kind != CONTENT_TAKE || records < layout->content.number);
}

struct part layout_part(const struct layout *layout, uint64_t index, uint64_t records) {
    if (layout->content.kind != CONTENT_TAKE)
        return (struct part){index ? layout->render : layout->first_render, layout->first + index};

    struct step *rest =
        derive(layout, layout->render, STEP_LIMIT, layout->content.number - records);
    return (struct part){derive(layout, rest, STEP_RENDER, RENDER_TEXT), index};
}

bool layout_recall(const struct layout *layout, struct part part, struct piece *piece) {
    monitor_lock(engine_monitor(layout->version->engine));
    const struct piece *known = map_get(&layout->version->pieces, part_address(part));
    if (known)
        *piece = *known;
    monitor_unlock(engine_monitor(layout->version->engine));
    return known;
}

void layout_remember(const struct layout *layout, struct part part, struct piece piece) {
    struct piece *copy = NEW(struct piece);

    *copy = piece;
    monitor_lock(engine_monitor(layout->version->engine));
    free(map_get(&layout->version->pieces, part_address(part)));
    map_put(&layout->version->pieces, part_address(part), copy);
    monitor_unlock(engine_monitor(layout->version->engine));
}

void layout_forget(const struct layout *layout, struct part part) {
    monitor_lock(engine_monitor(layout->version->engine));
    free(map_remove(&layout->version->pieces, part_address(part)));
    monitor_unlock(engine_monitor(layout->version->engine));
}

uint64_t layout_size(const struct layout *layout, struct extent *extent) {
    struct piece *total = &extent->total, piece;

    for (; layout_has_piece(layout, extent->pieces, total->records); extent->pieces++) {
        if (!layout_recall(layout, layout_part(layout, extent->pieces, total->records), &piece))
            return SIZE_UNKNOWN;
        total->size += piece.size;
        total->records += piece.records;
    }
    return total->size;
}

static struct digest size_note_key(struct engine *engine, struct target target) {
    struct digest key = digest_join(catalog_key(target), engine->scheduler.results.place);

    key = digest_join(key, zygote_fingerprint(engine->scheduler.zygote));
    vector_each (setting, &engine->options->conf)
        key = digest_join_text(key, *setting);
    return digest_join_number(key, engine->options->parallelism);
}

void layout_note_size(struct version *version, uint64_t size) {
    struct engine *engine = version->engine;
    struct buffer note = {0}, watch = {0};

    monitor_lock(engine_monitor(engine));
    bool is_news = !version->size_noted && !version->stale && !version->run->on_terminal;
    version->size_noted = true;
    monitor_unlock(engine_monitor(engine));
    if (!is_news)
        return;

    watchlist_encode(version->run->watch, &watch);
    wire_put_number(&note, size);
    wire_put_bytes(&note, buffer_slice(&watch));
    cache_put_note(engine->scheduler.results.cache, size_note_key(engine, version->target),
                   buffer_slice(&note), true);
    buffer_release(&watch);
    buffer_release(&note);
}

static void recall_size(struct engine *engine, struct target target,
                        struct content_status *status) {
    struct buffer note = {0};

    if (cache_get_note(engine->scheduler.results.cache, size_note_key(engine, target), true,
                       &note)) {
        struct wire in = wire_over(buffer_slice(&note));
        uint64_t size = wire_number(&in);
        struct watchlist *watch = watchlist_new();

        if (watchlist_merge(watch, wire_bytes(&in), true) && !in.failed)
            *status = (struct content_status){size, watchlist_newest(watch)};
        watchlist_free(watch);
    }
    buffer_release(&note);
}

struct content_status layout_peek(const struct resolved_target *resolved, struct content content) {
    struct content_status status = {SIZE_UNKNOWN, version_modified(resolved->version)};
    struct layout layout;
    struct error ignored;

    if (resolved->step &&
        layout_init(&layout, resolved, content, (struct layout_search){0}, &ignored))
        status.size = layout_size(&layout, &(struct extent){0});
    return status;
}

struct content_status content_peek(struct engine *engine, struct target target,
                                   struct content content) {
    struct content_status status = {SIZE_UNKNOWN, {0}};
    struct resolved_target resolved;
    struct stat file;

    if (resolved_target_recall(&resolved, engine, target)) {
        status = layout_peek(&resolved, content);
        resolved_target_close(&resolved);
    } else if (target.kind != TARGET_STEP) {
        char *path = catalog_path(engine, target);

        if (stat(path, &file) == 0)
            status.modified = file.st_ctim;
        free(path);
    }

    if (status.size == SIZE_UNKNOWN && target.kind != TARGET_STEP && content.kind == CONTENT_DATA)
        recall_size(engine, target, &status);
    return status;
}
