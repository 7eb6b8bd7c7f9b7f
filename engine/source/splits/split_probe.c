#include "source/splits/split_probe.h"

#include "base/file.h"
#include "source/source_state.h"
#include "source/splits/record_boundary.h"

enum {
    /* What the moving starts of all of a source's splits may cost together, or its unfinished end.
     */
    MARK_BUDGET = 512 << 10,
    LEAST_MARKS = 16,
    LEAST_SPACING = 4 << 10
};

bool split_has_ranges(const struct source *source, uint64_t split) {
    const struct input *input = source_find_split(source, split).input;

    return source->division != DIVISION_UNREAD && !source->on_cluster &&
           split_offsets_are_free(input->offsets);
}

bool split_is_settled(const struct source *source, uint64_t split) {
    struct file_split found = source_find_split(source, split);

    return found.index < found.input->settled;
}

struct digest split_place_in_text(const struct source *source, uint64_t split, int neighbour) {
    struct file_split found = source_find_split(source, split);

    return digest_join_number(digest_join(source->format, found.input->snapshot.head),
                              found.index + (uint64_t)neighbour);
}

static const struct input *input_of(const struct split_probe *probe) {
    return source_find_split(probe->source, probe->number).input;
}

bool split_probe_open(struct split_probe *probe, struct source *source, uint64_t split,
                      struct error *error) {
    struct file_split found = source_find_split(source, split);

    *probe = (struct split_probe){
        .source = source, .number = split, .fd = snapshot_open(&found.input->snapshot, error)};
    if (probe->fd >= 0 &&
        split_offsets_describe(found.input->offsets, found.index, probe->fd, &probe->split, error))
        return true;
    split_probe_close(probe);
    return false;
}

void split_probe_close(struct split_probe *probe) {
    file_close(&probe->fd);
}

bool split_probe_is_closed(const struct split_probe *probe) {
    const struct split *split = &probe->split;
    struct boundary_search search = {probe->fd, split->name, split->end, split->begin};
    struct error ignored;
    uint64_t end;

    return split->end < input_of(probe)->snapshot.size ||
           (boundary_of_last_record(&search, buffer_slice(&split->options.line_separator), &end,
                                    &ignored) &&
            end == split->end);
}

uint64_t split_probe_spacing(const struct split_probe *probe) {
    uint64_t share = MARK_BUDGET / MAX(probe->split.options.min_partitions, 2);

    return MAX(MIN(share, snapshot_length(&input_of(probe)->snapshot) / LEAST_MARKS),
               LEAST_SPACING);
}

bool split_probe_next_record(const struct split_probe *probe, uint64_t from, uint64_t after,
                             uint64_t *found, struct error *error) {
    return split_offsets_seek(input_of(probe)->offsets, probe->fd, from, after, found, error);
}

struct digest split_probe_key(const struct split_probe *probe, uint64_t begin, uint64_t end) {
    const struct snapshot *file = &input_of(probe)->snapshot;
    struct split range = probe->split;
    struct digest key;
    struct error ignored;

    range.begin = begin;
    range.end = end;
    if (end > file->size || !split_hash(&range, file, probe->fd, &key, &ignored))
        return (struct digest){0};
    return key;
}
