#include "dataset/known_sizes.h"

#include <sys/stat.h>

#include "dataset/target.h"
#include "sched/untracked.h"

bool piece_recall(const struct layout *layout, struct part part, struct piece *piece) {
    monitor_lock(engine_monitor(layout->version->engine));
    const struct piece *known = map_get(&layout->version->pieces, part_address(part));
    if (known)
        *piece = *known;
    monitor_unlock(engine_monitor(layout->version->engine));
    return known;
}

void piece_remember(const struct layout *layout, struct part part, struct piece piece) {
    struct piece *copy = NEW(struct piece);

    *copy = piece;
    monitor_lock(engine_monitor(layout->version->engine));
    struct piece *earlier = map_get(&layout->version->pieces, part_address(part));
    if (!earlier)
        layout->version->evaluation->size += sizeof piece + 4 * sizeof(struct map_slot);
    free(earlier);
    map_put(&layout->version->pieces, part_address(part), copy);
    monitor_unlock(engine_monitor(layout->version->engine));
}

void piece_forget(const struct layout *layout, struct part part) {
    monitor_lock(engine_monitor(layout->version->engine));
    free(map_remove(&layout->version->pieces, part_address(part)));
    monitor_unlock(engine_monitor(layout->version->engine));
}

uint64_t known_size_of(const struct layout *layout, struct extent *extent) {
    struct piece *total = &extent->total, piece;

    for (; layout_has_piece(layout, extent->pieces, total->records); extent->pieces++) {
        if (!piece_recall(layout, layout_part(layout, extent->pieces, total->records), &piece))
            return SIZE_UNKNOWN;
        total->size += piece.size;
        total->records += piece.records;
    }
    return total->size;
}

struct digest known_size_note_key(struct engine *engine, struct target target) {
    struct digest key = digest_join(target_key(target), engine->scheduler.results.place);

    key = digest_join(key, zygote_fingerprint(engine->scheduler.zygote));
    vector_each (setting, &engine->options->conf)
        key = digest_join_text(key, *setting);
    return digest_join_number(key, engine->options->parallelism);
}

void known_size_save(struct version *version, uint64_t size) {
    struct engine *engine = version->engine;
    struct buffer note = {0}, watch = {0};

    bool expires = untracked_expiry(version->evaluation);

    monitor_lock(engine_monitor(engine));
    bool is_news = !version->size_saved && !version->followed && !version->stale && !expires &&
                   !version->expires && !target_has_arguments(version->target) &&
                   !version->evaluation->on_terminal;
    version->size_saved = true;
    monitor_unlock(engine_monitor(engine));
    if (!is_news)
        return;

    watchlist_encode(version->evaluation->watch, &watch);
    wire_put_number(&note, size);
    wire_put_bytes(&note, buffer_slice(&watch));
    cache_put_note(engine->scheduler.results.cache, known_size_note_key(engine, version->target),
                   buffer_slice(&note), true);
    buffer_release(&watch);
    buffer_release(&note);
}

static void recall_size(struct engine *engine, struct target target,
                        struct content_status *status) {
    struct buffer note = {0};

    if (cache_get_note(engine->scheduler.results.cache, known_size_note_key(engine, target), true,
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

struct content_status known_size_peek(const struct resolved_target *resolved,
                                      struct content content) {
    struct content_status status = {SIZE_UNKNOWN, version_modified(resolved->version)};
    struct layout layout;
    struct error ignored;

    if (resolved->step &&
        layout_init(&layout, resolved, content, (struct header_search){0}, &ignored))
        status.size = known_size_of(&layout, &(struct extent){0});
    return status;
}

struct content_status content_peek(struct engine *engine, struct target target,
                                   struct content content) {
    struct content_status status = {SIZE_UNKNOWN, {0}};
    struct resolved_target resolved;
    struct stat file;

    if (resolved_target_recall(&resolved, engine, target)) {
        status = known_size_peek(&resolved, content);
        resolved_target_close(&resolved);
    } else if (target.kind != TARGET_STEP) {
        char *path = target_path(engine, target);

        if (stat(path, &file) == 0)
            status.modified = file.st_ctim;
        free(path);
    }

    if (status.size == SIZE_UNKNOWN && target.kind != TARGET_STEP && content.kind == CONTENT_DATA &&
        !*content.ending)
        recall_size(engine, target, &status);
    return status;
}
