#include "source/live/read_positions.h"

#include "base/assertion.h"
#include "base/file.h"
#include "reader/text/simd_lines.h"
#include "source/listing/rotated_name.h"
#include "source/live/rotation.h"
#include "source/live/text_search.h"
#include "source/source_state.h"

enum {
    MOST_HELD = 256,
    MOST_UNLISTED = 256,
    /* For so long after its last line, a log's writer may not have heard of the rotation. */
    LINGERING_SECONDS = 60
};

static void release_list(struct read_positions *positions, struct position_list *list) {
    vector_each (position, &list->all) {
        if (position->is_held)
            held_files_drop(&positions->store->held, &position->status);
        free(position->name);
        free(position->log);
    }
    vector_release(&list->all);
}

void read_positions_commit(struct read_positions *positions) {
    release_list(positions, &positions->before.list);
    positions->can_undo = false;
}

void read_positions_undo(struct read_positions *positions) {
    if (!positions->can_undo)
        return;

    struct positions_taken undone = positions->now;
    positions->now = positions->before;
    positions->before = undone;
    read_positions_commit(positions);
}

void read_positions_release(struct read_positions *positions) {
    read_positions_commit(positions);
    release_list(positions, &positions->now.list);
    free(positions->olddir);
}

static bool is_line_end_at(const struct live_file *file, uint64_t offset) {
    struct error ignored;
    int fd = live_file_open(file, &ignored);
    char byte = '\n';

    if (fd >= 0)
        file_read_at(fd, &byte, 1, offset);
    file_close(&fd);
    return simd_is_line_end(byte);
}

/* The file that the source has under a position's name, or NULL. */
static const struct found_file *successor_of(const struct map *names,
                                             const struct read_position *position) {
    return map_get(names, map_key_text(position->name));
}

/*
 * For a text that has left its name without being rotated. If it was moved away, or emptied, the
 * new text is another log unless it repeats lines. If it was written over, that was an edit.
 */
static bool is_edit_of(const struct live_file *file, const struct read_position *position,
                       const struct live_file *found) {
    bool is_gone = !found || !found->status.st_nlink;
    bool is_overwritten =
        file->status.st_ino != position->status.st_ino || file->text.size >= position->text.size;

    return (position->standing == STANDING_LISTED && !position->is_old && is_gone &&
            is_overwritten) ||
           line_sample_recurs(&position->sample, file);
}

static bool finds_edit(const struct text_search *search, const struct map *names) {
    for (size_t i = 0; i < search->positions->all.count; i++) {
        const struct read_position *position = &search->positions->all.items[i];
        const struct found_file *successor = successor_of(names, position);
        const struct live_file *found = search->found[i];

        if (found && position->is_cut && found->text.size > position->offset &&
            !is_line_end_at(found, position->offset))
            return true;
        if (successor && !successor->position && successor->file->text.head_size &&
            position->offset > position->text.padding && position->standing != STANDING_ROTATED &&
            !text_search_was_rotated(search, i) && is_edit_of(successor->file, position, found))
            return true;
    }
    return false;
}

/* Gives each file that the source lacks an input, in a source that takes the files over. */
static bool open_others(const struct read_positions *positions, struct text_search *search,
                        const struct source *source, struct source **others, struct error *error) {
    struct found_file *first = search->files.items + source->input_count;
    size_t count = search->files.count - source->input_count;
    struct live_list list = {0};

    if (!count)
        return true;
    list.files = memory_new(count, sizeof(struct live_file *));
    for (size_t i = 0; i < count; i++) {
        const struct live_file *file = list.files[i] = live_file_copy(first[i].own);

        vector_push(&list.listing.files,
                    (struct path){string_copy(file->path), string_copy(file->path), file->status});
    }
    *others = source_new_like(source, &list, positions->folder, error);
    live_list_release(&list);

    for (size_t i = 0; *others && i < count; i++)
        first[i].input = &(*others)->inputs[i];
    return *others;
}

static uint64_t offset_of(const struct found_file *found) {
    return found->position ? found->position->offset : 0;
}

static bool is_begun(const struct found_file *found) {
    return offset_of(found) > found->file->text.padding;
}

/* The rest of a begun file was written before any new one. */
static int compare_ages(const void *first, const void *second) {
    const struct found_file *a = first, *b = second;
    struct timespec x = a->file->status.st_mtim, y = b->file->status.st_mtim;
    const char *a_name = basename(a->file->path), *b_name = basename(b->file->path);
    char log[NAME_MAX + 1];

    if (is_begun(a) != is_begun(b))
        return is_begun(b) - is_begun(a);
    if (x.tv_sec != y.tv_sec || x.tv_nsec != y.tv_nsec)
        return x.tv_sec < y.tv_sec || (x.tv_sec == y.tv_sec && x.tv_nsec < y.tv_nsec) ? -1 : 1;
    return rotated_name_compare(rotated_name_parse(a_name, log), a_name,
                                rotated_name_parse(b_name, log), b_name);
}

/* Only the source's own files have been cut where a script's records start. */
static void add_unread(struct source *unread, const struct found_file *found) {
    const struct input *input = found->input;
    struct cuts cuts = {.begin = is_begun(found) ? offset_of(found) : 0};

    if (!is_begun(found) && !found->own)
        source_add_input(unread, input, NULL);
    else if (input->count && cuts.begin < split_offsets_end(input->offsets))
        source_add_input(unread, input, split_offsets_at(input->offsets, &cuts));
}

static bool hold(struct live_store *store, const struct live_file *file) {
    struct error ignored;

    return !file->compression && file->status.st_nlink &&
           (held_files_add(&store->held, &file->status, -1) ||
            held_files_add(&store->held, &file->status, live_file_open(file, &ignored)));
}

static struct read_position position_at_end(const struct found_file *found) {
    const struct live_file *file = found->file;
    const struct read_position *last = found->position;
    uint64_t end = MAX(split_offsets_end(found->input->offsets), offset_of(found));
    struct read_position position = {
        file->text,        file->status,           end, .name = found->input->snapshot.path.written,
        .log = file->path, .is_old = file->rotated};

    if (last && last->offset == end) {
        position.sample = last->sample;
        position.is_cut = last->is_cut;
    } else if (end > file->text.padding) {
        position.sample = line_sample_take(file, end);
        position.is_cut = found->input->snapshot.is_cut;
    }
    return position;
}

/* Carries over what is known of the name that a text has left. False once that is of no use. */
static bool keep_unlisted(struct read_position *position, const struct read_position *last,
                          bool is_rotated, const struct map *names) {
    const struct found_file *successor = successor_of(names, last);
    bool is_succeeded = successor && successor->file->text.head_size;

    position->name = last->name;
    position->log = last->log;
    position->is_old = last->is_old;
    position->is_awaited = !successor;
    position->standing = is_rotated || is_succeeded || last->standing == STANDING_ROTATED
                             ? STANDING_ROTATED
                             : STANDING_LEFT;
    return (!is_succeeded && !last->is_old) ||
           time(NULL) - position->status.st_ctim.tv_sec < LINGERING_SECONDS;
}

static void push(struct position_list *list, struct read_position position) {
    position.name = string_copy(position.name);
    position.log = string_copy(position.log);
    vector_push(&list->all, position);
}

/* Takes the files from the newest on, since only so many are held. */
static struct position_list take_positions(const struct text_search *search,
                                           const struct map *names, struct watchlist *watch) {
    const struct read_position *lasts = search->positions->all.items;
    struct position_list list = {0};
    size_t held = 0, unlisted = 0;

    for (size_t i = search->files.count; i--;) {
        const struct found_file *found = &search->files.items[i];
        const struct read_position *last = found->position;
        struct read_position position = position_at_end(found);

        if (found->own && !last)
            position.standing = STANDING_ROTATED;
        if (found->own && last &&
            !keep_unlisted(&position, last, text_search_was_rotated(search, (size_t)(last - lasts)),
                           names))
            continue;
        if (found->own && unlisted++ >= MOST_UNLISTED)
            continue;

        position.is_held = held < MOST_HELD && hold(search->store, found->file);
        held += position.is_held;
        if (found->own && position.is_held)
            watchlist_add_status(watch, found->file->path, &found->file->status);
        push(&list, position);
    }

    for (size_t i = 0; i < search->positions->all.count; i++) {
        struct read_position position = lasts[i];

        position.is_held = false;
        if (!search->found[i] && keep_unlisted(&position, &lasts[i], false, names) &&
            unlisted++ < MOST_UNLISTED)
            push(&list, position);
    }
    return list;
}

static void list_names(const struct text_search *search, struct map *names) {
    map_release(names, NULL);
    vector_each (found, &search->files)
        if (!found->own)
            map_put(names, map_key_text(found->input->snapshot.path.written), found);
}

bool read_positions_advance(struct read_positions *positions, struct source *source, int64_t time,
                            struct watchlist *watch, struct unread *unread, struct error *error) {
    struct text_search search = {positions->store, &positions->now.list, positions->now.time,
                                 .olddir = &positions->olddir};
    struct map names = {0};

    ASSERT(!positions->can_undo);
    *unread = (struct unread){0};
    bool good = text_search_run(&search, source, error);
    list_names(&search, &names);
    unread->is_edited = good && finds_edit(&search, &names);

    if (good && !unread->is_edited &&
        (good = open_others(positions, &search, source, &unread->others, error))) {
        if (search.files.count)
            qsort(search.files.items, search.files.count, sizeof *search.files.items, compare_ages);
        list_names(&search, &names);

        unread->records = source_new_division(source, DIVISION_UNREAD);
        vector_each (found, &search.files)
            add_unread(unread->records, found);

        struct position_list taken = take_positions(&search, &names, watch);
        positions->before = positions->now;
        positions->now = (struct positions_taken){taken, time};
        positions->can_undo = true;
    }
    map_release(&names, NULL);
    text_search_release(&search);
    return good;
}
