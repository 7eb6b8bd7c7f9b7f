#include "graph/part.h"

#include "source/splits/grid.h"

static uint64_t first_coalesced(const struct step *step, uint64_t partition) {
    return (uint64_t)((unsigned __int128)partition * step->parents.items[0]->partitions /
                      step->partitions);
}

static uint64_t count_pieces(struct part split) {
    struct part_run pieces = part_pieces(split);

    return pieces.step != split.step && source_run_is_cut(pieces.step->source, pieces.first)
               ? pieces.count
               : 0;
}

uint64_t part_input_count(struct part part) {
    if (part.partition == PART_ALL)
        return step_merging_blocks(part.step)->partitions;
    if (part.step->kind == STEP_FILES)
        return count_pieces(part);
    if (part.step->kind == STEP_UNION)
        return 1;
    if (part.step->kind == STEP_COALESCE)
        return first_coalesced(part.step, part.partition + 1) -
               first_coalesced(part.step, part.partition);
    return part.step->parents.count;
}

/* Of parents that start at the same partition, all but the last are empty. */
static size_t union_parent(struct part part) {
    const uint64_t *starts = part.step->starts.items;
    size_t low = 0, high = part.step->starts.count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (starts[middle] <= part.partition)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static struct part union_input(struct part part) {
    size_t parent = union_parent(part);

    return (struct part){part.step->parents.items[parent],
                         part.partition - part.step->starts.items[parent]};
}

struct part part_input(struct part part, uint64_t index) {
    struct step *const *parents = part.step->parents.items;
    uint64_t partition = part.partition;

    if (partition == PART_ALL)
        return (struct part){step_merging_blocks(part.step), index};

    switch (part.step->kind) {
    case STEP_FILES: {
        struct part_run pieces = part_pieces(part);

        return (struct part){pieces.step, pieces.first + index};
    }
    case STEP_UNION:
        return union_input(part);
    case STEP_COALESCE:
        return (struct part){parents[0], first_coalesced(part.step, partition) + index};
    case STEP_PRODUCT:
        return (struct part){parents[index], index == 0 ? partition / parents[1]->partitions
                                                        : partition % parents[1]->partitions};
    case STEP_GATHER:
        return (struct part){parents[index], part.step->flags & STEP_LOCAL ? partition : PART_ALL};
    default:
        return (struct part){parents[index], partition};
    }
}

/* Goes down both lineages, which are alike, as far as they differ. */
struct part_run part_within(struct part part, struct step *stand_in) {
    struct part_run run = {stand_in, 0, 1};

    while (part.step != stand_in && part.step->kind != STEP_FILES) {
        size_t parent = part.step->kind == STEP_UNION ? union_parent(part) : 0;

        run.first += part.step->kind == STEP_UNION ? stand_in->starts.items[parent] : 0;
        stand_in = stand_in->parents.items[parent];
        part = part_input(part, 0);
    }

    struct run splits = part.step == stand_in
                            ? (struct run){part.partition, 1}
                            : source_run(stand_in->source, part.step->source, part.partition);
    return (struct part_run){run.step, run.first + splits.first, splits.count};
}

struct part_run part_pieces(struct part part) {
    struct step *pieces = part.partition == PART_ALL ? part.step : step_in_pieces(part.step);

    return part_within(part, pieces);
}
