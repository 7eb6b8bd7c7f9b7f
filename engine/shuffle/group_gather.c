/*
 * Python may keep a group for as long as it likes, so each stands alone: an ordinary one has a copy
 * of its encoded values, and a hot key's has the list of its segments and holds their blobs.
 */
#include "shuffle/group_gather.h"

#include <stdlib.h>

#include "shuffle/grouping.h"

struct stored_group {
    struct group group;
    struct span segments; /* if hot */
    size_t size;          /* of the values, if not */
    _Alignas(struct segment) char contents[];
};

struct group_stream {
    struct stream stream;
    struct stored_group *stored;
    const char *next; /* in the group's contents */
    struct entry_reader reader;
    struct arena arena;
    struct value values[TABLE_BATCH];
};

static bool next_copied_values(struct stream *stream, struct batch *batch, struct error *error) {
    struct group_stream *open = CONTAINER_OF(stream, struct group_stream, stream);
    const char *end = open->stored->contents + open->stored->size;

    arena_reset(&open->arena);
    *batch = (struct batch){.records = open->values};
    for (; batch->count < COUNT_OF(open->values) && open->next < end; batch->count++)
        if (!entry_decode_value(&open->next, &open->arena, &open->values[batch->count], error))
            return false;
    return true;
}

static bool next_hot_values(struct stream *stream, struct batch *batch, struct error *error) {
    struct group_stream *open = CONTAINER_OF(stream, struct group_stream, stream);
    struct entries entries;

    arena_reset(&open->arena);
    if (!entry_reader_next(&open->reader, &entries, error))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        if (!entry_decode_value(&entries.values[i].data, &open->arena, &open->values[i], error))
            return false;
    *batch = (struct batch){open->values, entries.count, NULL};
    return true;
}

static void close_group(struct stream *stream) {
    struct group_stream *open = CONTAINER_OF(stream, struct group_stream, stream);

    arena_release(&open->arena);
    entry_reader_release(&open->reader);
    group_release(&open->stored->group);
    free(open);
}

static struct stream *open_group(struct group *group) {
    struct stored_group *stored = CONTAINER_OF(group, struct stored_group, group);
    struct group_stream *open = memory_resize(NULL, 1, sizeof *open);

    /* Most groups are far smaller than the room for a batch, which is not worth clearing. */
    memset(open, 0, offsetof(struct group_stream, values));
    open->stream.next = stored->segments.count ? next_hot_values : next_copied_values;
    open->stream.free = close_group;
    open->stored = stored;
    open->next = stored->contents;
    entry_reader_start(&open->reader, stored->segments, FULL_SEGMENT);
    group->references++;
    return &open->stream;
}

static void free_group(struct group *group) {
    struct stored_group *stored = CONTAINER_OF(group, struct stored_group, group);

    for (size_t i = 0; i < stored->segments.count; i++)
        blob_release(stored->segments.segments[i].blob);
    free(stored);
}

static struct stored_group *new_group(size_t size) {
    struct stored_group *stored = memory_resize(NULL, sizeof *stored + size + MEMORY_PADDING, 1);

    *stored = (struct stored_group){
        .group = {.references = 1, .open = open_group, .free = free_group},
    };
    return stored;
}

static struct group *group_of_values(struct stored_values values) {
    size_t size = 0;

    for (size_t i = 0; i < values.count; i++)
        size += values.items[i].size;

    struct stored_group *stored = new_group(size);
    char *end = stored->contents;
    for (size_t i = 0; i < values.count; i++)
        end = mempcpy(end, values.items[i].data, values.items[i].size);
    stored->size = size;
    stored->group.count = values.count;
    stored->group.fits = true;
    return &stored->group;
}

static struct group *group_of_segments(struct span span) {
    struct stored_group *stored = new_group(span.count * sizeof *span.segments);
    struct segment *segments = (struct segment *)stored->contents;

    for (size_t i = 0; i < span.count; i++) {
        segments[i] = span.segments[i];
        blob_retain(segments[i].blob);
        stored->group.count += segments[i].records;
    }
    stored->segments = (struct span){segments, span.count};
    return &stored->group;
}

struct gather {
    struct stream stream;
    struct portions *portions;
    struct portion portion;
    struct grouping grouping;
    size_t given; /* of the grouping's rows */
    struct arena arena;
};

static void release_group(void *group) {
    group_release(group);
}

/* The record for the hot key, or else for the next row. */
static struct value make_record(struct gather *gather, struct value key) {
    const struct portion *portion = &gather->portion;
    struct value groups = value_sequence(VALUE_TUPLE, portion->side_count, &gather->arena);

    for (size_t side = 0; side < portion->side_count; side++) {
        struct group *group =
            portion->hot_key
                ? group_of_segments(portion->sides[side])
                : group_of_values(grouping_values(&gather->grouping, gather->given, side));

        arena_defer(&gather->arena, release_group, group);
        groups.items[side] = (struct value){.kind = VALUE_GROUP, .group = group};
    }
    return value_pair(key, portion->side_count == 1 ? groups.items[0] : groups, &gather->arena);
}

static bool gather_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);
    struct portion *portion = &gather->portion;
    const struct table *table = &gather->grouping.table;

    arena_reset(&gather->arena);
    struct value *records = arena_allocate(&gather->arena, BATCH_RECORDS * sizeof *records);
    *batch = (struct batch){.records = records};

    if (gather->given == table->count) {
        if (!portions_next(gather->portions, portion, error))
            return false;
        if (portion->hot_key)
            records[batch->count++] = make_record(gather, *portion->hot_key);
        if (portion->hot_key || !portion->sides)
            return true;

        gather->given = 0;
        if (!grouping_load(&gather->grouping, portion->sides, portion->side_count, error))
            return false;
    }

    for (; batch->count < BATCH_RECORDS && gather->given < table->count; gather->given++) {
        struct key key = table_key(table, gather->given);
        struct value value;

        if (!key_value(&key, &gather->arena, &value, error))
            return false;
        records[batch->count++] = make_record(gather, value);
    }
    return true;
}

static void gather_free(struct stream *stream) {
    struct gather *gather = CONTAINER_OF(stream, struct gather, stream);

    arena_release(&gather->arena);
    grouping_release(&gather->grouping);
    portions_free(gather->portions);
    free(gather);
}

struct stream *group_gather(struct portions *portions) {
    struct gather *gather = NEW(struct gather);

    gather->stream = (struct stream){gather_next, gather_free};
    gather->portions = portions;
    return &gather->stream;
}
