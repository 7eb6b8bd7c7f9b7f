/*
 * A file is taken for a copy when its text is the start of another's, or all of it, and its name is
 * one that rotation would make of the other's. The name matters because a new log often begins as
 * the last one did, and because two programs may well log the same lines. So do the times, because
 * a daily job may log the very same lines each day.
 */
#include "source/live/rotation.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "source/listing/rotated_name.h"
#include "source/live/live_hash.h"

enum {
    MOST_LISTINGS = 100,
    /* A log is missing between its renaming and the making of the next. */
    MOST_FAILED_LISTINGS = 10,
    /* After these, files that have only been added are no sign of a rotation. */
    STRICT_LISTINGS = 20,
    /* How long a log may be written to between its copy and its truncation. */
    COPYING_SECONDS = 60
};

#define LISTING_PAUSE (5 * MILLISECOND)

/* The files in the order in which they are looked at: an original before its copies. */
struct survey {
    struct live_list *list;
    const struct source_place *place;
    bool all_are_live;
    VECTOR(struct member {
        size_t index;
        const char *path;
        size_t previous; /* the member before it that has the same stem, plus one */
    })
    members;
    struct map stems; /* to the latest member that has each, plus one */
};

static int compare_members(const void *first, const void *second) {
    const struct member *a = first, *b = second;
    size_t a_size = strlen(basename(a->path)), b_size = strlen(basename(b->path));

    return a_size != b_size ? (a_size > b_size) - (a_size < b_size)
                            : (a->index > b->index) - (a->index < b->index);
}

bool place_declares_live(const struct source_place *place, const char *path) {
    for (size_t i = 0; i < place->live_glob_count; i++) {
        const char *glob = place->live_globs[i];
        const char *name = glob[0] == '/'      ? path
                           : strchr(glob, '/') ? path_shorten(path, place->folder)
                                               : basename(path);

        if (fnmatch(glob, name, 0) == 0)
            return true;
    }
    return false;
}

/* How much of a file's name its rotated files keep: all but its last ending. */
static size_t measure_stem(const char *name) {
    const char *ending = strrchr(name, '.');

    return ending && ending > name ? (size_t)(ending - name) : strlen(name);
}

/* Given that the name goes on from the original's stem. Rotation may move it to a subfolder. */
static bool may_be_rotated_from(const char *path, const char *original) {
    return strlen(basename(path)) > strlen(basename(original)) &&
           strncmp(path, original, (size_t)(basename(original) - original)) == 0;
}

/* `shape` gives the range. */
static bool hash_text(const struct live_file *file, const struct live_text *shape,
                      struct digest *digest, struct error *error) {
    int fd = live_file_open(file, error);
    bool hashed = fd >= 0 && live_hash_range(file, fd, shape->padding, shape->size, digest, error);

    file_close(&fd);
    return hashed;
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static bool is_born_after(const struct live_file *file, struct timespec time) {
    struct statx status;

    return statx(AT_FDCWD, file->path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
           (status.stx_mask & STATX_BTIME) &&
           is_before(time, (struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

static bool is_compressed_form(const struct live_file *file, const struct live_file *original) {
    size_t size = strlen(original->path);

    return compression_claimed(file->path) && strncmp(file->path, original->path, size) == 0 &&
           file->path + size == strrchr(file->path, '.');
}

/*
 * Given that the original starts with the file's text. A copy is the newer of the two, unless the
 * log has been written to since. In that case it takes two signs to rule out a coincidence.
 */
static bool times_suit_copy(const struct live_file *file, const struct live_file *original) {
    struct timespec copied = file->status.st_mtim, written = original->status.st_mtim;

    if (is_compressed_form(file, original) || !is_before(copied, written))
        return true;

    bool is_long = file->text.head_size == LIVE_SAMPLE;
    bool has_grown = file->text.size < original->text.size;
    bool is_fresh =
        written.tv_sec - copied.tv_sec <= COPYING_SECONDS && !is_born_after(original, copied);
    return is_long + has_grown + is_fresh >= 2;
}

/* What --live says of a log, it says of the rotated files too. */
static bool is_trusted(const struct source_place *place, const char *path) {
    char log[NAME_MAX + 1];

    if (!place->checks_old_bytes || place_declares_live(place, path))
        return true;

    rotated_name_parse(basename(path), log);
    char *original = string_format("%.*s%s", (int)(basename(path) - path), path, log);
    bool trusted = place_declares_live(place, original);
    free(original);
    return trusted;
}

static struct live_file *take(const struct survey *survey, size_t index, struct error *error) {
    const struct source_place *place = survey->place;
    const struct path *path = &survey->list->listing.files.items[index];
    struct live_file *file =
        live_file_new(place->live, path->real, path_shorten(path->written, place->folder),
                      is_trusted(place, path->written), error);

    if (file)
        file->is_streamed = place->is_streamed;
    if (!file || file->status.st_ino == path->status.st_ino)
        return file;
    byte_stream_stale(file->name, "replaced", error);
    live_file_free(file);
    return NULL;
}

/* The original may have grown, or been truncated, since it was looked at. */
static bool take_again(const struct survey *survey, size_t index, struct error *error) {
    struct live_file **entry = &survey->list->files[index];
    struct live_file *file = take(survey, index, error);

    if (!file || !live_file_measure(file, error)) {
        live_file_free(file);
        return false;
    }
    file->rotated = (*entry)->rotated;
    live_file_free(*entry);
    *entry = file;
    return true;
}

static bool compare(const struct survey *survey, struct live_file *file, size_t index,
                    bool *is_copy, struct error *error) {
    struct live_file *const *original = &survey->list->files[index];
    struct digest ours, theirs;

    if (file->is_foreign || !live_texts_start_alike(&file->text, &(*original)->text))
        return true;

    /* Decompressing it again and again as it grows would hold every reader up. */
    *is_copy = (*original)->text.head_size >= file->text.head_size &&
               is_compressed_form(file, *original) && live_file_is_recent(file);
    if (*is_copy)
        return true;

    if (!live_file_measure(file, error) ||
        (file->text.size > (*original)->text.size && !take_again(survey, index, error)))
        return false;
    if (file->is_foreign || !times_suit_copy(file, *original) ||
        !live_file_continues(*original, &file->text))
        return true;

    bool hashed = hash_text(file, &file->text, &ours, error) &&
                  hash_text(*original, &file->text, &theirs, error);
    *is_copy = hashed && digest_equal(ours, theirs);
    return hashed;
}

/* Compares a file with those whose stems its name starts with. */
static bool find_original(const struct survey *survey, const struct member *member, bool *is_copy,
                          struct error *error) {
    struct live_file *file = survey->list->files[member->index];
    const char *name = basename(member->path);

    for (size_t size = 1; name[size - 1] && name[size]; size++) {
        size_t number = isalnum((unsigned char)name[size])
                            ? 0
                            : map_get_number(&survey->stems, digest_of((struct slice){name, size}));

        for (; number && !*is_copy; number = survey->members.items[number - 1].previous) {
            const struct member *other = &survey->members.items[number - 1];

            if (!may_be_rotated_from(member->path, other->path))
                continue;
            file->rotated = true;
            if (!compare(survey, file, other->index, is_copy, error))
                return false;
        }
    }
    return true;
}

static bool add_member(struct survey *survey, size_t number, struct error *error) {
    struct member *member = &survey->members.items[number];
    struct live_file **file = &survey->list->files[member->index];
    const char *name = basename(member->path);
    bool is_copy = false;

    *file = take(survey, member->index, error);
    if (!*file || !find_original(survey, member, &is_copy, error))
        return false;
    if (is_copy) {
        live_file_free(*file);
        *file = NULL;
        return true;
    }

    (*file)->is_foreign |= !survey->all_are_live && !(*file)->rotated &&
                           !place_declares_live(survey->place, member->path);
    if (!(*file)->is_foreign && !live_file_measure(*file, error))
        return false;
    if ((*file)->is_foreign)
        return true;

    struct digest stem = digest_of((struct slice){name, measure_stem(name)});
    member->previous = map_get_number(&survey->stems, stem);
    map_put_number(&survey->stems, stem, number + 1);
    return true;
}

static bool take_files(struct live_list *list, const struct source_place *place, bool all_are_live,
                       struct error *error) {
    struct survey survey = {.list = list, .place = place, .all_are_live = all_are_live};
    size_t count = list->listing.files.count;
    bool good = true;

    list->files = memory_new(count, sizeof(struct live_file *));
    for (size_t i = 0; i < count; i++)
        vector_push(&survey.members, (struct member){i, list->listing.files.items[i].written, 0});
    if (count)
        qsort(survey.members.items, count, sizeof(struct member), compare_members);

    for (size_t number = 0; good && number < count; number++)
        good = add_member(&survey, number, error);
    vector_release(&survey.members);
    map_release(&survey.stems, NULL);
    return good;
}

/* Whether `later` has all the files of `earlier` under the same names, and perhaps more. */
static bool includes(const struct file_list *later, const struct file_list *earlier) {
    size_t found = 0;

    vector_each (path, &later->files) {
        const struct path *sought = &earlier->files.items[found];

        found += found < earlier->files.count && sought->status.st_ino == path->status.st_ino &&
                 strcmp(sought->written, path->written) == 0;
    }
    return found == earlier->files.count;
}

/* A listing may miss a file that is being renamed, and then the next one differs. */
static bool check_still(const struct live_list *list, const char *text,
                        const struct source_place *place, bool strict, struct error *error) {
    struct watchlist *unused = watchlist_new();
    struct file_list again = {0};

    bool still = file_list_make(&again, text, place, unused, error) &&
                 includes(&again, &list->listing) &&
                 (!strict || again.files.count == list->listing.files.count);
    file_list_release(&again);
    watchlist_free(unused);
    return still ||
           error_set(error, ESTALE, "the files of %s never stood still; read it again", text);
}

bool live_list_make(struct live_list *list, const char *text, const struct source_place *place,
                    bool all_are_live, struct watchlist *watch, struct error *error) {
    const struct timespec pause = clock_timespec(LISTING_PAUSE);

    for (int tries = 1;; tries++) {
        bool listed = file_list_make(&list->listing, text, place, watch, error);

        /* Only then does any later write to a file that is checked change its status. */
        if (place->checks_old_bytes)
            watchlist_settle(watch);
        if (listed && take_files(list, place, all_are_live, error) &&
            check_still(list, text, place, tries < STRICT_LISTINGS, error))
            return true;
        if (listed ? error->code != ESTALE || tries >= MOST_LISTINGS
                   : tries >= MOST_FAILED_LISTINGS)
            return false;
        live_list_release(list);
        nanosleep(&pause, NULL);
    }
}

void live_list_release(struct live_list *list) {
    for (size_t i = 0; list->files && i < list->listing.files.count; i++)
        live_file_free(list->files[i]);
    free(list->files);
    file_list_release(&list->listing);
    *list = (struct live_list){0};
}
