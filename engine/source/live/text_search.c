/*
 * Two files may have the same text, as when a job logs the same line each day. So the surest signs
 * are tried first: the inode, then the text under a rotated name, and only then the text anywhere.
 */
#include "source/live/text_search.h"

#include "base/assertion.h"
#include "base/clock.h"
#include "source/live/rotated_files.h"
#include "source/source_state.h"

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static char *folder_of(const char *path) {
    return slice_copy((struct slice){path, (size_t)(basename(path) - path)});
}

static bool is_in_folder_of(const char *path, const char *other) {
    size_t size = (size_t)(basename(path) - path);

    return size == (size_t)(basename(other) - other) && memcmp(path, other, size) == 0;
}

static bool has_rotated_name(const struct live_file *file) {
    char log[NAME_MAX + 1];

    return rotated_name_parse(basename(file->path), log).rotation != ROTATION_NONE;
}

static bool is_same_text(const struct live_file *file, const struct read_position *position) {
    return read_position_has_text(position) && live_file_continues(file, &position->text);
}

static bool is_same_file(const struct live_file *file, const struct read_position *position) {
    return is_same_inode(&file->status, &position->status) &&
           (!read_position_has_text(position) || is_same_text(file, position));
}

static bool is_rotated_text(const struct live_file *file, const struct read_position *position) {
    return (file->rotated || has_rotated_name(file)) && is_same_text(file, position);
}

/* As an editor or rsync leaves it, which write a file anew. */
static bool is_saved_again(const struct live_file *file, const struct read_position *position) {
    return position->standing != STANDING_ROTATED && is_same_text(file, position);
}

/* copytruncate loses what is written between its copy and its truncation. We may have read that. */
static bool is_shorter_copy(const struct live_file *file, const struct read_position *position) {
    return file->rotated && file->text.head_size && file->text.size < position->text.size &&
           live_texts_start_alike(&file->text, &position->text);
}

static size_t number_of(const struct text_search *search, const struct read_position *position) {
    ASSERT((size_t)(position - search->positions->all.items) < search->positions->all.count);
    return (size_t)(position - search->positions->all.items);
}

static const struct live_file **found_for(const struct text_search *search,
                                          const struct read_position *position) {
    return &search->found[number_of(search, position)];
}

/* A file that was empty stays free for a text that turns up in it. */
static void match(struct text_search *search,
                  bool (*fits)(const struct live_file *, const struct read_position *)) {
    size_t next = 0; /* most files are in the order of their positions */

    vector_each (position, &search->positions->all) {
        const struct live_file **found = found_for(search, position);

        for (size_t tried = 0; !*found && tried < search->files.count; tried++, next++) {
            struct found_file *file = &search->files.items[next % search->files.count];

            if (file->position || !file->input || !fits(file->file, position))
                continue;
            *found = file->file;
            if (read_position_has_text(position))
                file->position = position;
        }
    }
}

static const struct found_file *find_inode(const struct text_search *search,
                                           const struct stat *status) {
    vector_each (file, &search->files)
        if (is_same_inode(&file->file->status, status))
            return file;
    return NULL;
}

/* Takes the file. */
static void add(struct text_search *search, struct live_file *file,
                const struct read_position *position) {
    file->rotated = true;
    vector_push(&search->files, (struct found_file){file, NULL, file, position});
    if (position)
        *found_for(search, position) = file;
}

/* A file may be compressed between two looks at it, and is then met in both forms. */
static const struct found_file *find_other_form(const struct text_search *search,
                                                const struct live_file *file) {
    vector_each (other, &search->files)
        if (!other->file->compression != !file->compression && other->file->text.head_size &&
            other->file->text.head_size == file->text.head_size &&
            live_texts_start_alike(&other->file->text, &file->text))
            return other;
    return NULL;
}

static void learn_olddir(struct text_search *search, const struct live_file *file,
                         const struct read_position *position) {
    if (is_in_folder_of(file->path, position->log))
        return;
    free(*search->olddir);
    *search->olddir = folder_of(file->path);
}

/* A file that was last seen empty had no text by which its compressed form could be matched. */
static bool is_outlived(const struct text_search *search, const struct live_file *file,
                        const struct read_position *position) {
    return !read_position_has_text(position) && find_other_form(search, file);
}

static void find_held(struct text_search *search, bool may_be_removed) {
    vector_each (position, &search->positions->all) {
        if (*found_for(search, position) || !position->is_held ||
            find_inode(search, &position->status))
            continue;

        struct live_file *file = live_file_new_held(search->store, &position->status);
        if (file)
            learn_olddir(search, file, position);
        if (file && !file->is_foreign && !file->compression &&
            (file->status.st_nlink || (may_be_removed && !is_outlived(search, file, position))) &&
            is_same_file(file, position))
            add(search, file, position);
        else
            live_file_free(file);
    }
}

static bool is_since(struct timespec time, int64_t since) {
    struct timespec start = clock_timespec(since);

    return time.tv_sec != start.tv_sec ? time.tv_sec > start.tv_sec : time.tv_nsec >= start.tv_nsec;
}

/* One pass over a log's rotated files in one folder, from the newest back to one that is known. */
struct walk {
    struct text_search *search;
    const struct read_position *position;
    const struct live_file *present;   /* what has the log's name now, or NULL */
    VECTOR(struct live_file *) missed; /* the files that were the log between two looks */
    bool has_ended, has_met_text;
};

static bool has_known_text(const struct text_search *search, const struct live_file *file) {
    vector_each (position, &search->positions->all)
        if (position->standing != STANDING_LISTED && is_same_text(file, position))
            return true;
    return false;
}

/* copytruncate has not yet truncated. */
static bool is_being_copied(const struct live_file *file, const struct live_file *present) {
    return present && !file->compression && live_file_continues(present, &file->text);
}

/* Takes the file. */
static void judge(struct walk *walk, struct live_file *file, bool is_new) {
    const struct read_position *position = walk->position;

    file->rotated = true;
    if (!*found_for(walk->search, position) &&
        (is_same_file(file, position) || is_same_text(file, position) ||
         is_shorter_copy(file, position))) {
        add(walk->search, file, position);
        learn_olddir(walk->search, file, position);
        walk->has_ended = walk->has_met_text = true;
        return;
    }

    /* Files may have been missed before one that the source has, and that has since been packed. */
    const struct found_file *plain = file->compression ? find_other_form(walk->search, file) : NULL;
    walk->has_ended =
        plain ? plain->position != NULL : !is_new || has_known_text(walk->search, file);
    if (walk->has_ended || plain || is_being_copied(file, walk->present))
        live_file_free(file);
    else
        vector_push(&walk->missed, file);
}

static bool visit(struct walk *walk, const struct rotated_file *rotated, struct error *error) {
    const struct read_position *position = walk->position;
    const struct found_file *known = find_inode(walk->search, &rotated->status);
    const struct live_file *found = *found_for(walk->search, position);

    if (known) {
        walk->has_met_text = known->file == found;
        walk->has_ended = known->position;
        return true;
    }

    /* Without a rotation to show for it, a.1.log is as likely to be another program's log. */
    bool has_stayed = found && strcmp(found->path, position->log) == 0;
    bool is_new = is_since(rotated->status.st_mtim, walk->search->since) &&
                  is_since(rotated->born, walk->search->since) &&
                  !(has_stayed && rotated->name.keeps_ending);
    if (!is_new && found) {
        walk->has_ended = true;
        return true;
    }

    struct live_file *file =
        live_file_new(walk->search->store, rotated->path, basename(rotated->path), true, error);
    if (!file)
        return error->code != ESTALE;

    /* An empty file that was rotated before it could be held is known by its inode alone. */
    bool is_own = !found && is_same_inode(&file->status, &position->status);
    bool is_likely = is_new || is_own || live_texts_start_alike(&file->text, &position->text);
    bool good = is_same_inode(&file->status, &rotated->status)
                    ? !is_likely || live_file_measure(file, error)
                    : byte_stream_stale(file->name, "rotated", error);
    if (good && is_likely && (file->text.head_size || is_own) && !file->is_foreign) {
        judge(walk, file, is_new);
        return true;
    }
    walk->has_ended = !is_new;
    live_file_free(file);
    return good;
}

static bool is_same_listing(const struct rotated_files *a, const struct rotated_files *b) {
    bool same = a->all.count == b->all.count;

    for (size_t i = 0; same && i < a->all.count; i++)
        same = is_same_inode(&a->all.items[i].status, &b->all.items[i].status);
    return same;
}

/* In a folder that may as well hold another machine's logs, only the text itself is proof. */
static bool walk_folder(struct walk walk, const char *folder, bool needs_proof,
                        struct error *error) {
    const char *log = basename(walk.position->log);
    struct rotated_files files = rotated_files_list(folder, log);
    bool good = true;

    for (size_t i = 0; good && !walk.has_ended && i < files.all.count; i++)
        good = visit(&walk, &files.all.items[i], error);

    struct rotated_files again = rotated_files_list(folder, log);
    good = good && (is_same_listing(&files, &again) || byte_stream_stale(log, "rotated", error));
    rotated_files_release(&files);
    rotated_files_release(&again);

    vector_each (file, &walk.missed) {
        if (walk.has_met_text || !needs_proof)
            add(walk.search, *file, NULL);
        else
            live_file_free(*file);
    }
    vector_release(&walk.missed);
    return good;
}

static bool walk_folders(struct walk walk, struct error *error) {
    struct text_search *search = walk.search;
    char *own = folder_of(walk.position->log);
    char *olddir = *search->olddir ? string_copy(*search->olddir) : NULL;
    struct paths others = {0};

    bool good = walk_folder(walk, own, false, error) &&
                (!olddir || walk_folder(walk, olddir, false, error));
    if (!*found_for(search, walk.position) && walk.position->standing == STANDING_LISTED)
        rotated_files_list_folders(own, &others);
    vector_each (folder, &others.all) {
        if (good && !*found_for(search, walk.position))
            good = walk_folder(walk, *folder, true, error);
        free(*folder);
    }
    vector_release(&others.all);
    free(olddir);
    free(own);
    return good;
}

static const struct live_file *find_listed(const struct text_search *search, const char *path) {
    vector_each (file, &search->files)
        if (file->input && strcmp(file->file->path, path) == 0)
            return file->file;
    return NULL;
}

/* The source must still be right about the log, or later files would be given before it. */
static bool is_as_listed(const struct live_file *present, const struct live_file *listed) {
    if (!present || !listed)
        return !present && !listed;
    return is_same_inode(&present->status, &listed->status) &&
           (!listed->text.head_size || (present->text.size >= listed->text.size &&
                                        live_texts_start_alike(&present->text, &listed->text)));
}

static bool find_rotated(struct text_search *search, const struct read_position *position,
                         struct error *error) {
    const char *log = position->log;
    const struct live_file *listed = find_listed(search, log);
    struct live_file *present = live_file_new(search->store, log, basename(log), true, error);
    size_t before = search->files.count;

    bool good = walk_folders((struct walk){search, position, present, {0}, false, false}, error);
    live_file_free(present);
    if (!good || search->files.count == before)
        return good;

    present = live_file_new(search->store, log, basename(log), true, error);
    good = is_as_listed(present, listed) || byte_stream_stale(basename(log), "rotated", error);
    live_file_free(present);
    return good;
}

static bool has_folder_changed(const struct text_search *search, const char *path) {
    char *folder = folder_of(path);
    struct stat status;
    bool has_changed = stat(folder, &status) == 0 && is_since(status.st_ctim, search->since);

    free(folder);
    return has_changed;
}

/* An empty log may have been filled, copied and truncated since, and shows only by its time. */
static bool may_have_rotated(const struct text_search *search,
                             const struct read_position *position) {
    const struct live_file *found = *found_for(search, position);

    if (position->is_old)
        return false;
    if (position->standing != STANDING_LISTED)
        return position->is_awaited && has_folder_changed(search, position->log);
    if (!found || strcmp(found->path, position->log) != 0)
        return true;
    return !read_position_has_text(position) &&
           memcmp(&found->status.st_mtim, &position->status.st_mtim, sizeof(struct timespec)) != 0;
}

bool text_search_run(struct text_search *search, const struct source *source, struct error *error) {
    bool good = true;

    ASSERT(source_is_live(source));
    search->found = memory_new(search->positions->all.count, sizeof(struct live_file *));
    for (const struct input *input = source->inputs; input < source->inputs + source->input_count;
         input++)
        vector_push(&search->files, (struct found_file){input->snapshot.live, input, NULL, NULL});

    match(search, is_same_file);
    find_held(search, false);
    match(search, is_rotated_text);
    vector_each (position, &search->positions->all)
        if (good && may_have_rotated(search, position))
            good = find_rotated(search, position, error);
    match(search, is_saved_again);
    match(search, is_shorter_copy);
    find_held(search, true);
    return good;
}

void text_search_release(struct text_search *search) {
    vector_each (file, &search->files)
        live_file_free(file->own);
    vector_release(&search->files);
    free(search->found);
}

bool text_search_was_rotated(const struct text_search *search, size_t position) {
    const struct live_file *file = search->found[position];
    const char *log = search->positions->all.items[position].log;

    return file && strcmp(file->path, log) != 0 &&
           (has_rotated_name(file) || !is_in_folder_of(file->path, log));
}
