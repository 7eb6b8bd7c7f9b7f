#include "source/live/read_positions.h"

#include "source/source_state.h"

/* A file of the new version, and how far its text has been read. */
struct sighted {
    const struct input *input;
    const struct live_file *file;
    bool is_known;
    uint64_t offset;
};

void read_positions_release(struct read_positions *positions) {
    vector_release(&positions->all);
}

static bool is_same_file(const struct live_file *file, const struct read_position *position) {
    return file->status.st_ino == position->inode && live_file_continues(file, &position->text);
}

static bool is_same_text(const struct live_file *file, const struct read_position *position) {
    return position->text.head_size && live_file_continues(file, &position->text);
}

/* copytruncate loses what is written between its copy and its truncation, which we may have read.
 */
static bool is_shorter_copy(const struct live_file *file, const struct read_position *position) {
    return file->rotated && file->text.size < position->text.size &&
           live_texts_start_alike(&file->text, &position->text);
}

/* Takes out the positions that it finds a file for. Rotated files go first, and they come last. */
static void match(struct sighted *files, size_t count, struct read_positions *positions,
                  bool (*fits)(const struct live_file *, const struct read_position *)) {
    for (struct sighted *sighted = files + count; sighted-- > files;) {
        for (size_t i = positions->all.count; !sighted->is_known && i--;) {
            struct read_position *position = &positions->all.items[i];

            if (fits(sighted->file, position)) {
                sighted->is_known = true;
                sighted->offset = position->offset;
                *position = vector_pop(&positions->all);
            }
        }
    }
}

static bool is_begun(const struct sighted *sighted) {
    return sighted->offset > sighted->file->text.padding;
}

/* The rest of a begun file was written before any new one. Of one age, a.log.2 precedes a.log.1. */
static int compare_ages(const void *first, const void *second) {
    const struct sighted *a = first, *b = second;
    struct timespec x = a->file->status.st_mtim, y = b->file->status.st_mtim;

    if (is_begun(a) != is_begun(b))
        return is_begun(b) - is_begun(a);
    if (x.tv_sec != y.tv_sec || x.tv_nsec != y.tv_nsec)
        return x.tv_sec < y.tv_sec || (x.tv_sec == y.tv_sec && x.tv_nsec < y.tv_nsec) ? -1 : 1;
    return strverscmp(b->file->path, a->file->path);
}

static void add_unread(struct source *unread, const struct sighted *sighted, uint64_t end) {
    const struct input *input = sighted->input;
    struct cuts cuts = {.begin = sighted->offset};

    if (!is_begun(sighted))
        source_add_input(unread, input, NULL);
    else if (sighted->offset < end)
        source_add_input(unread, input, split_offsets_at(input->offsets, &cuts));
}

struct source *read_positions_advance(struct read_positions *positions, struct source *source) {
    struct source *unread = source_new_division(source, DIVISION_UNREAD);
    size_t count = source->input_count;
    struct sighted *files = memory_new(count, sizeof *files);

    for (size_t i = 0; i < count; i++)
        files[i] = (struct sighted){&source->inputs[i], source->inputs[i].snapshot.live, false, 0};
    match(files, count, positions, is_same_file);
    match(files, count, positions, is_same_text);
    match(files, count, positions, is_shorter_copy);
    qsort(files, count, sizeof *files, compare_ages);

    positions->all.count = 0;
    for (const struct sighted *sighted = files; sighted < files + count; sighted++) {
        const struct live_file *file = sighted->file;
        uint64_t end = split_offsets_end(sighted->input->offsets);

        add_unread(unread, sighted, end);
        vector_push(&positions->all, (struct read_position){file->text, file->status.st_ino,
                                                            MAX(end, sighted->offset)});
    }
    free(files);
    return unread;
}
