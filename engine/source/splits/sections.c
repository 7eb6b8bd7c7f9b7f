#include "source/splits/sections.h"

#include "base/file.h"
#include "source/source_state.h"
#include "source/splits/record_boundary.h"

enum {
    /* A smaller file keeps its partitions: reading it all again costs little. */
    SMALLEST_FILE = 512 << 10,
    SMALLEST_SECTION = 64 << 10,
    FIRST_SECTIONS = 2 << 20 /* what the first minPartitions of them cover together */
};

static bool is_worth_cutting(const struct source *source, const struct input *input) {
    return snapshot_length(&input->snapshot) > SMALLEST_FILE &&
           split_offsets_are_free(input->offsets) && !source->on_cluster;
}

/* A power of two, so that later cuts fall where those of the partitions do. */
static uint64_t section_size(uint64_t offset, uint64_t least) {
    uint64_t share = MAX(2 * offset, FIRST_SECTIONS) / least;

    if (least == 1 || share >= SPLIT_MOST_BYTES)
        return SPLIT_MOST_BYTES;
    return (uint64_t)1 << (63 - __builtin_clzll(MAX(share, SMALLEST_SECTION)));
}

/* A file that cannot be read now will fail its tasks too, however it is cut. */
static uint64_t end_of_whole_lines(const struct source *source, const struct snapshot *file) {
    struct error ignored;
    uint64_t end = file->size;
    int fd = file->live ? -1 : snapshot_open(file, &ignored);

    if (fd >= 0)
        boundary_of_last_record(&(struct boundary_search){fd, file->name, file->size, 0},
                                buffer_slice(&source->options.line_separator), &end, &ignored);
    file_close(&fd);
    return end;
}

static void cut(struct source *sections, const struct source *source, const struct input *input) {
    const struct snapshot *file = &input->snapshot;
    uint64_t least = MAX(source->options.min_partitions, 1);
    uint64_t end = end_of_whole_lines(source, file);
    uint64_t ending = MAX(source->options.line_separator.size, 1);
    struct cuts cuts = {.are_fixed = true};
    uint64_t small = 0;

    for (uint64_t offset = 0;;) {
        uint64_t size = section_size(offset, least);

        small += size < SPLIT_MOST_BYTES;
        offset += size;
        if (file->padding + offset + ending >= end)
            break;
        vector_push(&cuts.after, file->padding + offset);
    }

    uint64_t settled = cuts.after.count;
    if (end < file->size && end >= ending)
        vector_push(&cuts.after, end - ending);

    struct input *added =
        source_add_input(sections, input, split_offsets_at(input->offsets, &cuts));
    added->settled = settled;
    added->small = small;
    vector_release(&cuts.after);
}

static struct source *divide(struct source *source) {
    bool differs = false;

    for (size_t i = 0; i < source->input_count; i++)
        differs |= is_worth_cutting(source, &source->inputs[i]);
    if (!differs)
        return source;

    struct source *sections = source_new_division(source, DIVISION_SECTIONS);
    for (size_t i = 0; i < source->input_count; i++) {
        if (is_worth_cutting(source, &source->inputs[i]))
            cut(sections, source, &source->inputs[i]);
        else
            source_add_input(sections, &source->inputs[i], NULL);
    }
    return sections;
}

static struct source *exchange(struct source *source, struct source *made) {
    pthread_mutex_lock(&source->lock);
    if (!source->sections)
        source->sections = made;
    struct source *sections = source->sections;
    pthread_mutex_unlock(&source->lock);
    return sections;
}

struct source *source_sections(struct source *source) {
    return exchange(source, NULL) ?: exchange(source, divide(source));
}

struct source *source_sections_in_use(struct source *source) {
    struct source *sections = exchange(source, NULL);

    return sections == source ? NULL : sections;
}

uint64_t source_section_turn(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);
    const struct input *input = found.input;

    return input->first + (found.index < input->small ? input->count - 1 - found.index
                                                      : found.index - input->small);
}
