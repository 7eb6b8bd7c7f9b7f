#include "dataset/known_files.h"

#include <unistd.h>

#include "dataset/target.h"
#include "dataset/warnings.h"
#include "graph/partition_key.h"
#include "sched/untracked.h"

/* A recalled file is held whole, so that a piece that has gone is found out before any is given. */
enum {
    MOST_BYTES = 32 << 20,
    MOST_PIECES = 4096
};

static struct digest note_key(struct engine *engine, struct target target, struct content content) {
    struct digest key = digest_join_text(known_size_note_key(engine, target), content.ending);

    key = digest_join_number(digest_join_number(key, content.kind), content.number);
    vector_each (glob, &engine->options->live)
        key = digest_join_text(key, *glob);
    return digest_join_text(key, *target.name == '.' ? engine->options->script ?: "" : "");
}

/* Warnings must be given each time, and only an evaluation can give them. */
static bool is_worth_noting(const struct layout *layout) {
    struct version *version = layout->version;
    const struct engine_options *options = version->engine->options;
    bool is_main_file = layout->content.kind == CONTENT_DATA && !*layout->content.ending &&
                        !target_has_arguments(version->target);

    if (!options->ctl || (!options->is_transient && !is_main_file) ||
        (options->input && options->input->was_read) || untracked_expiry(version->evaluation))
        return false;

    monitor_lock(engine_monitor(version->engine));
    bool lasts = !version->followed && !version->stale && !version->expires;
    monitor_unlock(engine_monitor(version->engine));
    return lasts && !warnings_count(version->evaluation, NULL) &&
           !warnings_count_rejects(version->evaluation);
}

void known_file_save(const struct layout *layout, const struct piece *pieces, size_t count) {
    struct version *version = layout->version;
    struct cache *cache = version->engine->scheduler.results.cache;
    struct buffer note = {0}, watch = {0};

    if (count > MOST_PIECES || (count && pieces[count - 1].size > MOST_BYTES) ||
        !is_worth_noting(layout) || atomic_exchange(&version->file_saved, true))
        return;

    watchlist_encode(version->evaluation->watch, &watch);
    wire_put_bytes(&note, buffer_slice(&watch));
    watch.size = 0;
    watchlist_encode(version->evaluation->readings, &watch);
    wire_put_bytes(&note, buffer_slice(&watch));

    for (size_t i = 0; i < count; i++) {
        struct piece before = i ? pieces[i - 1] : (struct piece){0};

        if (pieces[i].size > before.size) {
            wire_put_digest(&note, key_content(layout_part(layout, i, before.records),
                                               &(struct key_effort){cache, 0, NULL}));
            wire_put_digest(&note, pieces[i].digest);
        }
    }
    cache_put_note(cache, note_key(version->engine, version->target, layout->content),
                   buffer_slice(&note), true);
    buffer_release(&watch);
    buffer_release(&note);
}

static bool still_holds(struct slice encoded) {
    struct watchlist *watch = watchlist_new();
    bool holds = watchlist_merge(watch, encoded, true);

    watchlist_free(watch);
    return holds;
}

static bool append_piece(struct cache *cache, struct wire *in, struct buffer *out) {
    struct blob *blob = cache_get(cache, wire_digest(in), STORAGE_DISK, 0);
    struct digest digest = wire_digest(in);
    struct output_meta meta;
    struct error ignored;

    bool found =
        blob && output_meta_read(blob, &meta) && digest_equal(meta.digest, digest) &&
        blob_read(blob, 0, buffer_reserve(out, blob_size(blob)), blob_size(blob), &ignored);
    if (found)
        out->size += blob_size(blob);
    blob_release(blob);
    return found;
}

/* A mount may have read a file of that name, where a command reads standard input. */
static bool has_file_named_dash(const struct engine_options *options) {
    char *path = string_format("%s/-", options->source);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

bool content_recall(struct engine *engine, struct target target, struct content content,
                    struct buffer *out) {
    struct cache *cache = engine->scheduler.results.cache;
    struct buffer note = {0};
    bool found = !has_file_named_dash(engine->options) &&
                 cache_get_note(cache, note_key(engine, target, content), true, &note);

    struct wire in = wire_over(buffer_slice(&note));
    struct slice watch = wire_bytes(&in), readings = wire_bytes(&in);
    found = found && !in.failed && still_holds(watch) && still_holds(readings);
    while (found && wire_has_more(&in))
        found = append_piece(cache, &in, out);
    buffer_release(&note);
    return found && !in.failed;
}
