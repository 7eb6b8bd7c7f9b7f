/* Sends each kind of shuffle to the code for it. */
#include "shuffle/shuffle.h"

#include <stdlib.h>

#include "shuffle/combine.h"
#include "shuffle/group_gather.h"
#include "shuffle/grouping.h"
#include "shuffle/join.h"
#include "shuffle/repartition.h"
#include "shuffle/sort.h"

struct scattered {
    struct shuffle_file *file;
    struct fences *fences; /* of a sort, from its first gather on */
};

bool shuffle_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                     struct error *error) {
    switch (shuffle->kind) {
    case SHUFFLE_REDUCE:
    case SHUFFLE_COMBINE:
    case SHUFFLE_DISTINCT:
        return combine_scatter(shuffle, input, output, error);
    case SHUFFLE_PLACE:
    case SHUFFLE_SPREAD:
        return repartition_scatter(shuffle, input, output, error);
    case SHUFFLE_SORT:
    case SHUFFLE_SORT_DESCENDING:
        return sort_scatter(shuffle, input, output, error);
    default:
        return grouping_scatter(shuffle, input, output, error);
    }
}

struct scattered *scattered_new(struct blob *const *blobs, size_t count, struct error *error) {
    struct shuffle_file *file = shuffle_file_new(blobs, count, error);
    if (!file)
        return NULL;

    struct scattered *scattered = NEW(struct scattered);
    scattered->file = file;
    return scattered;
}

void scattered_free(struct scattered *scattered) {
    if (!scattered)
        return;

    fences_free(scattered->fences);
    shuffle_file_free(scattered->file);
    free(scattered);
}

static struct portions *portions_of(const struct shuffle *shuffle, struct scattered *const *sides,
                                    size_t side_count) {
    struct shuffle_file **files = memory_new(side_count, sizeof(struct shuffle_file *));

    for (size_t side = 0; side < side_count; side++)
        files[side] = sides[side]->file;

    struct portions *portions = portions_new(shuffle, files, side_count);
    free(files);
    return portions;
}

static bool takes_sides(enum shuffle_kind kind, size_t count) {
    if (kind == SHUFFLE_GROUP)
        return count > 0;
    return count == (kind >= SHUFFLE_JOIN && kind <= SHUFFLE_FULL_JOIN ? 2 : 1);
}

struct stream *shuffle_gather(const struct shuffle *shuffle, struct scattered *const *sides,
                              size_t side_count, struct error *error) {
    if (!takes_sides(shuffle->kind, side_count)) {
        error_format(error, EIO, "a shuffle of kind %d cannot have %zu parents", shuffle->kind,
                     side_count);
        return NULL;
    }

    switch (shuffle->kind) {
    case SHUFFLE_REDUCE:
    case SHUFFLE_COMBINE:
    case SHUFFLE_DISTINCT:
        return combine_gather(shuffle, portions_of(shuffle, sides, side_count));
    case SHUFFLE_GROUP:
        return group_gather(portions_of(shuffle, sides, side_count));
    case SHUFFLE_PLACE:
    case SHUFFLE_SPREAD:
        return repartition_gather(shuffle, sides[0]->file);
    case SHUFFLE_SORT:
    case SHUFFLE_SORT_DESCENDING:
        if (!sides[0]->fences)
            sides[0]->fences = fences_new(sides[0]->file, error);
        return sides[0]->fences ? sort_gather(shuffle, sides[0]->fences, error) : NULL;
    default:
        return join_gather(shuffle, portions_of(shuffle, sides, side_count));
    }
}
