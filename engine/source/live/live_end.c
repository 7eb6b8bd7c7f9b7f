#include "source/live/live_end.h"

#include "base/file.h"
#include "reader/csv/csv_dialect.h"
#include "source/source_state.h"
#include "source/splits/record_boundary.h"

#define QUIET (3 * SECOND)

/* The note that is kept for a text. Quotes can only be followed from where a row starts. */
struct last_end {
    uint64_t size, end;
};

/* A file whose dialect cannot be found is left for its reader to explain. */
static bool find_last_row(const struct live_file *file, const struct source_options *options,
                          struct boundary_search search, uint64_t *end, struct error *error) {
    uint64_t padding = file->text.padding;
    struct csv_dialect dialect = {0};
    struct line_window window;
    struct error ignored;
    bool good = true;

    line_window_init(&window,
                     byte_stream_from_file(search.fd, search.name, padding, search.size, NULL),
                     !format_needs_decoder(options));
    if (csv_dialect_find(&dialect, &window, options, &ignored)) {
        struct csv_syntax syntax = csv_dialect_syntax(&dialect, options);

        search.after = MIN(MAX(search.after, padding + line_window_offset(&window)), search.size);
        good = boundary_of_last_row(&search, &syntax, options->skip_bad_lines, end, error);
    }
    line_window_release(&window);
    csv_dialect_release(&dialect);
    return good;
}

static bool search_from(const struct live_file *file, const struct source_options *options,
                        uint64_t from, uint64_t *end, struct error *error) {
    struct boundary_search search = {live_file_open(file, error), file->name, file->text.size,
                                     from};

    bool found = search.fd >= 0 && boundary_of_last_record(
                                       &search, buffer_slice(&options->line_separator), end, error);
    if (found && options->format == SOURCE_CSV) {
        search.size = *end;
        found = find_last_row(file, options, search, end, error);
    }
    found = found && live_file_check(file, search.fd, error);
    file_close(&search.fd);
    return found;
}

static bool find_end(const struct live_file *file, const struct source_options *options,
                     uint64_t *end, struct error *error) {
    const struct live_text *text = &file->text;
    struct digest key = digest_join_text(digest_join(text->stream, format_digest(options)), "end");
    struct last_end last;

    /* Nothing more will come to a file that has been compressed. */
    *end = text->size;
    if (!text->head_size || (file->compression && !file->unfinished))
        return true;

    if (!live_store_get(file->store, key, &last, sizeof last) || last.size > text->size)
        last = (struct last_end){0, text->padding};
    *end = last.end;
    if (last.size == text->size)
        return true;
    if (!search_from(file, options, last.end, end, error))
        return false;

    /* A shorter text has a new stream, and so a new note, after each append. */
    if (text->head_size == LIVE_SAMPLE && !file->unfinished)
        live_store_put(file->store, key, &(struct last_end){text->size, *end}, sizeof last);
    return true;
}

/* The time from which a file counts as quiet. One that is dated in the future is quiet now. */
static int64_t quiet_from(const struct live_file *file) {
    struct timespec modified = file->status.st_mtim;

    if (modified.tv_sec < 0 || modified.tv_sec > (clock_wall() + QUIET) / SECOND)
        return 0;
    return modified.tv_sec * SECOND + modified.tv_nsec + QUIET;
}

bool live_end_find(struct snapshot *snapshot, const struct source_options *options,
                   struct error *error) {
    const struct live_file *file = snapshot->live;

    if (!find_end(file, options, &snapshot->size, error))
        return false;
    snapshot->may_grow = !file->rotated && (!file->compression || file->unfinished);
    if (!options->ends_when_quiet || file->compression)
        return true;

    /* A reader who comes back sees a record that has grown; a follower would not. */
    bool is_quiet = quiet_from(file) <= clock_wall();
    snapshot->may_grow &= file->is_streamed && !is_quiet;
    snapshot->is_cut = is_quiet && snapshot->size < file->text.size;
    if (is_quiet)
        snapshot->size = file->text.size;
    else if (snapshot->may_grow || snapshot->size < file->text.size)
        snapshot->held_until = quiet_from(file);
    return true;
}

int64_t live_end_moves_at(const struct source *source) {
    int64_t first = 0;

    for (size_t i = 0; i < source->input_count; i++) {
        int64_t time = source->inputs[i].snapshot.held_until;

        if (time && (!first || time < first))
            first = time;
    }
    return first;
}
