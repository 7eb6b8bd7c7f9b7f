#include "source/splits/grid.h"

#include "base/assertion.h"
#include "base/file.h"
#include "source/source_state.h"
#include "source/splits/record_boundary.h"
#include "source/splits/text_size.h"

#define MIB ((uint64_t)1 << 20)

enum {
    /* A smaller file keeps its partitions: reading it all again costs little. */
    SMALLEST_FILE = 512 << 10,
    /* What the moving start of a partition has an append read again, at most. */
    FINE_PIECE = 512 << 10
};

/* A power of two, so that later cuts fall where those of the partitions do. */
static uint64_t block_size(uint64_t offset, uint64_t least) {
    uint64_t most = offset < 64 * MIB ? 4 * MIB : offset < 256 * MIB ? 16 * MIB : SPLIT_MOST_BYTES;
    uint64_t share = MAX(2 * MAX(offset, MIB) / least, SPLIT_SMALLEST_BLOCK);

    if (least == 1)
        return SPLIT_MOST_BYTES;
    return MIN((uint64_t)1 << (63 - __builtin_clzll(share)), most);
}

/* The places of the grid in a text that begins at `begin`, short of `end`. */
static struct cuts lay_grid(const struct source *source, uint64_t begin, uint64_t end) {
    uint64_t least = MAX(source->options.min_partitions, 1);
    uint64_t ending = MAX(source->options.line_separator.size, 1);
    struct cuts cuts = {.are_fixed = true};

    for (uint64_t offset = block_size(0, least); begin + offset + ending < end;
         offset += block_size(offset, least))
        vector_push(&cuts.after, begin + offset);
    return cuts;
}

/* A file that cannot be read now will fail its tasks too, however it is cut. */
static uint64_t end_of_whole_lines(const struct source *source, const struct snapshot *file) {
    struct error ignored;
    uint64_t end = file->size;
    bool is_known = file->live && (!file->is_cut || file->live->compression);
    int fd = is_known ? -1 : snapshot_open(file, &ignored);

    if (fd >= 0)
        boundary_of_last_record(&(struct boundary_search){fd, file->name, file->size, 0},
                                buffer_slice(&source->options.line_separator), &end, &ignored);
    file_close(&fd);
    return end;
}

static struct input *add_cut(struct source *division, const struct input *input,
                             struct cuts *cuts) {
    struct input *added = source_add_input(division, input, split_offsets_at(input->offsets, cuts));

    vector_release(&cuts->after);
    return added;
}

/* A last line without its end is a block of its own, so that the one before only ever grows. */
static void add_plain(struct source *blocks, const struct input *input) {
    const struct snapshot *file = &input->snapshot;
    uint64_t end = end_of_whole_lines(blocks, file);
    uint64_t ending = MAX(blocks->options.line_separator.size, 1);
    struct cuts cuts = lay_grid(blocks, file->padding, end);
    uint64_t settled = cuts.after.count;

    if (end < file->size && end > file->padding + ending)
        vector_push(&cuts.after, end - ending);
    add_cut(blocks, input, &cuts)->settled = settled;
}

static bool add_compressed(struct source *blocks, const struct input *input) {
    struct text_size text = text_size_find(blocks->store, &input->snapshot, &blocks->options);
    struct cuts cuts = lay_grid(blocks, 0, text.estimate);

    if (!cuts.after.count)
        return false;

    struct input *added = add_cut(blocks, input, &cuts);
    added->unpacking = blocks->store->unpacking;
    added->text_head = text.head;
    return true;
}

static bool add_blocks(struct source *blocks, const struct input *input) {
    if (input->count && input->snapshot.compression)
        return add_compressed(blocks, input);
    if (snapshot_length(&input->snapshot) <= SMALLEST_FILE ||
        !split_offsets_are_free(input->offsets))
        return false;
    add_plain(blocks, input);
    return true;
}

/* From where a partition starts within a block, the rest of that block is cut finely: that start
 * will move, and no output can be taken up again once its start has. */
static bool add_pieces(struct source *pieces, const struct input *input,
                       const struct input *blocks) {
    uint64_t padding = input->snapshot.padding, partition = 1;
    struct cuts cuts = {.are_fixed = true};

    for (uint64_t block = 0; blocks->division == DIVISION_BLOCKS && block < blocks->count;
         block++) {
        uint64_t place = split_offsets_after(blocks->offsets, block);
        uint64_t end = MIN(split_offsets_after(blocks->offsets, block + 1), input->snapshot.size);

        for (bool is_ragged = false; place < end;) {
            uint64_t fine = padding + ((place - padding) / FINE_PIECE + 1) * FINE_PIECE;

            if (place > padding)
                vector_push(&cuts.after, place);
            partition += split_offsets_after(input->offsets, partition) == place;

            uint64_t start = split_offsets_after(input->offsets, partition);
            place = is_ragged ? MIN(fine, start) : start;
            is_ragged = true;
        }
    }

    bool differs = cuts.after.count >= blocks->count;
    if (differs)
        add_cut(pieces, input, &cuts);
    vector_release(&cuts.after);
    return differs;
}

static struct source *divide(struct source *source, enum division division) {
    bool is_pieces = division == DIVISION_PIECES;
    struct source *coarser = is_pieces ? source_divide(source, DIVISION_BLOCKS) : source;
    bool differs = false;

    if (source->on_cluster || source->division != DIVISION_PARTITIONS ||
        (is_pieces && coarser == source))
        return source;

    struct source *made = source_new_division(source, division);
    for (size_t i = 0; i < source->input_count; i++) {
        if (is_pieces ? add_pieces(made, &source->inputs[i], &coarser->inputs[i])
                      : add_blocks(made, &source->inputs[i]))
            differs = true;
        else
            source_add_input(made, &coarser->inputs[i], NULL);
    }
    if (differs)
        return made;
    source_drop_division(source, made);
    return coarser;
}

/* Another thread may have been first, whose division then counts. */
static struct source *exchange(struct source *source, enum division division, struct source *made) {
    pthread_mutex_lock(&source->lock);
    if (!source->divided[division])
        source->divided[division] = made;
    made = source->divided[division];
    pthread_mutex_unlock(&source->lock);
    return made;
}

struct source *source_division_in_use(struct source *source, enum division division) {
    return exchange(source, division, NULL);
}

struct source *source_divide(struct source *source, enum division division) {
    ASSERT(division == DIVISION_BLOCKS || division == DIVISION_PIECES);
    return source_division_in_use(source, division)
               ?: exchange(source, division, divide(source, division));
}

/* How many of a file's splits begin before this place. */
static uint64_t count_before(const struct input *input, uint64_t place) {
    uint64_t low = 0, high = input->count;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (split_offsets_after(input->offsets, middle) < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct run source_run(const struct source *division, const struct source *source,
                      uint64_t partition) {
    struct file_split found = source_find_split(source, partition);
    const struct input *whole = found.input, *cut = &division->inputs[whole - source->inputs];

    if (cut->division == DIVISION_PARTITIONS)
        return (struct run){cut->first + found.index, 1};

    uint64_t first = count_before(cut, split_offsets_after(whole->offsets, found.index) + 1) - 1;
    uint64_t end = count_before(cut, split_offsets_after(whole->offsets, found.index + 1));
    return (struct run){cut->first + first, end - first};
}

bool source_run_is_cut(const struct source *division, uint64_t split) {
    return source_find_split(division, split).input->division != DIVISION_PARTITIONS;
}
