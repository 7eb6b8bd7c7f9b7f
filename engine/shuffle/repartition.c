#include "shuffle/repartition.h"

#include <stdlib.h>

#include "record/codec.h"
#include "record/cpython.h"
#include "shuffle/buckets.h"
#include "shuffle/pair.h"

struct scatter {
    const struct shuffle *shuffle;
    struct bucket_writer writer;
    struct arena arena;
    size_t partition; /* of the next record */
};

/* Calls the shuffle's function, whose answer counts modulo the number of partitions. */
static bool ask_partition(struct scatter *scatter, struct value argument, struct error *error) {
    int64_t partitions = (int64_t)scatter->shuffle->partitions;
    struct value answer;

    if (!function_call(scatter->shuffle->functions, &argument, 1, &scatter->arena, &answer, error))
        return false;

    if (answer.kind != VALUE_INT) {
        struct value arguments[] = {answer, value_int(partitions)};

        if (!cpython_call_named("rddfs.worker.keys", "place", arguments, 2, &scatter->arena,
                                &answer, error))
            return false;
    }
    int64_t remainder = answer.integer % partitions;
    scatter->partition = (size_t)(remainder < 0 ? remainder + partitions : remainder);
    return true;
}

static bool add_record(struct scatter *scatter, struct value record, struct error *error) {
    if (scatter->shuffle->kind == SHUFFLE_PLACE) {
        const struct value *items = pair_items(&record, &scatter->arena, error);

        if (!items || !ask_partition(scatter, items[0], error))
            return false;
        record = value_pair(items[0], items[1], &scatter->arena);
    }

    struct bucket *bucket = &scatter->writer.buckets[scatter->partition];
    if (++scatter->partition == scatter->shuffle->partitions)
        scatter->partition = 0;
    return codec_encode(&record, &bucket->bytes, error) &&
           bucket_writer_commit(&scatter->writer, bucket, error);
}

static bool scatter_all(struct scatter *scatter, struct stream *input, struct error *error) {
    if (scatter->shuffle->kind == SHUFFLE_SPREAD &&
        !ask_partition(scatter, value_int((int64_t)scatter->shuffle->partition), error))
        return false;

    for (struct batch batch; stream_next(input, &batch, error); arena_reset(&scatter->arena)) {
        if (batch.count == 0)
            return bucket_writer_finish(&scatter->writer, error);
        for (size_t i = 0; i < batch.count; i++)
            if (!add_record(scatter, batch.records[i], error))
                return shuffle_fail_at(&batch, i, error);
    }
    return false;
}

bool repartition_scatter(const struct shuffle *shuffle, struct stream *input, struct output *output,
                         struct error *error) {
    struct scatter scatter = {.shuffle = shuffle};

    if (shuffle->partitions > MOST_BUCKETS)
        return error_set(error, EIO, "records cannot be placed in more than %d partitions",
                         MOST_BUCKETS);

    bucket_writer_init(&scatter.writer, output, shuffle->partitions, shuffle_memory(shuffle));
    bool ok = bucket_writer_resume(&scatter.writer, shuffle->earlier, error) &&
              scatter_all(&scatter, input, error);
    bucket_writer_release(&scatter.writer);
    arena_release(&scatter.arena);
    return ok;
}

struct gather {
    struct stream stream;
    struct span span;
    struct buffer loaded;
    struct slice unread;
    struct arena arena;
    struct value records[BATCH_RECORDS];
};

static bool gather_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    arena_reset(&gather->arena);
    if (gather->unread.size == 0) {
        if (!span_load(&gather->span, FULL_SEGMENT, &gather->loaded, error))
            return false;
        gather->unread = buffer_slice(&gather->loaded);
    }

    *batch = (struct batch){.records = gather->records};
    for (; batch->count < BATCH_RECORDS && gather->unread.size; batch->count++)
        if (!codec_decode(&gather->unread, &gather->arena, &gather->records[batch->count]))
            return segment_damaged(error);
    return true;
}

static void gather_free(struct stream *stream) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    arena_release(&gather->arena);
    buffer_release(&gather->loaded);
    free(gather);
}

struct stream *repartition_gather(const struct shuffle *shuffle, const struct shuffle_file *file) {
    struct gather *gather = NEW(struct gather);

    gather->stream = (struct stream){gather_next, gather_free};
    gather->span = shuffle->local
                       ? shuffle_file_span(file, 0, SIZE_MAX)
                       : shuffle_file_span(file, shuffle->partition, shuffle->partition + 1);
    return &gather->stream;
}
