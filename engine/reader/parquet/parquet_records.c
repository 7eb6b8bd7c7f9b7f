/*
 * Each row group is one chunk (columns/chunk.h), or several if it is large. A column is read only
 * when something needs it, so a question costs what its fields do, and a row group that its
 * statistics rule out costs nothing.
 */
#include "reader/parquet/parquet_records.h"

#include <sys/stat.h>

#include "base/assertion.h"
#include "reader/diagnostic.h"
#include "reader/parquet/arrow_column.h"
#include "reader/parquet/parquet_names.h"
#include "reader/parquet/simple_column.h"
#include "reader/text/text_records.h"
#include "reader/text/utf8_repair.h"
#include "record/cpython.h"

enum {
    BATCH_CELLS = 2048,
    CHUNK_BYTES = 16 << 20, /* of all its columns, before compression */
    CHUNK_CELLS = 4 << 20,
    ARROW_CHUNK_ROWS = 1 << 14 /* if pyarrow may be needed, whose values take far more room */
};

struct field_reader {
    bool is_simple; /* in this row group */
    struct simple_column simple;
    struct arrow_column arrow;
    uint32_t offsets[2]; /* of a constant's text */
};

struct parquet_records {
    struct stream stream;
    const struct split *split;
    int fd;
    struct reading *reading;
    bool started, gives_chunks;

    struct parquet_footer footer;
    struct parquet_names names;
    struct field_reader *readers; /* for each of those */
    struct object *arrow_file;    /* NULL until it is needed */
    struct value path;
    unsigned char layout[COLUMN_MOST_FIELDS];
    uint32_t layout_offsets[2];

    /* The row group in hand. */
    uint64_t next_group, group_rows, chunk_rows;
    struct chunk_list pages;
    struct arena group_arena;
    struct column *described; /* its fields, as they are before they are loaded */

    struct chunk chunk;
    uint64_t first_row; /* of the chunk, in the group */
    uint64_t given;     /* rows of the split */
    uint32_t position;  /* in the chunk */

    struct arena arena; /* the batch's */
    struct value records[BATCH_RECORDS];
    uint64_t origins[BATCH_RECORDS];
};

static void warn(struct parquet_records *records, const char *reason) {
    if (!records->reading->diagnostics.size && !records->split->options.lists_rejects)
        diagnostic_put(&(struct diagnostic){.reason = slice_of(reason)},
                       &records->reading->diagnostics);
}

static bool load_by_arrow(struct parquet_records *records, size_t index, struct column *column,
                          struct error *error) {
    records->arrow_file = records->arrow_file ?: arrow_column_open(records->fd, error);
    return records->arrow_file &&
           arrow_column_load(&records->readers[index].arrow, records->arrow_file,
                             records->names.origins[index].field->name, records->next_group - 1,
                             records->first_row, column, error);
}

static bool load(struct column *column, struct error *error) {
    struct parquet_records *records = CONTAINER_OF(column->chunk, struct parquet_records, chunk);
    size_t index = column->number - 1;
    struct field_reader *reader = &records->readers[index];
    struct value name = records->names.keys[index];
    struct error cause;

    ASSERT(index < records->names.count && records->names.origins[index].field);
    if (!(reader->is_simple
              ? simple_column_load(&reader->simple, records->first_row, column, &cause)
              : load_by_arrow(records, index, column, &cause)))
        return error_set(error, cause.code, "cannot read the column '%.*s' of %s: %s",
                         (int)name.size, name.text, records->split->name, cause.message);

    if (reader->simple.has_lost_digits || reader->arrow.has_lost_digits)
        warn(records,
             "times with nanoseconds were cut to microseconds, which is all that Python's hold");
    return true;
}

static void describe_constant(struct field_reader *reader, struct value value,
                              struct column *column) {
    column->is_loaded = true;
    column->model = column->least = column->greatest = value;
    column->domain = value.kind != VALUE_NONE;
    column->odd_count = !column->domain;
    column->odd = only_none();
    if (value.kind == VALUE_STR) {
        reader->offsets[1] = value.size;
        column->coding = CODING_TEXTS;
        column->texts = (struct entries_of_bytes){reader->offsets, value.text};
    } else {
        column->base = value.integer;
        column->scale = 1;
    }
}

/* Says whether pyarrow is needed for it. */
static bool describe_field(struct parquet_records *records, size_t index) {
    const struct parquet_field *field = records->names.origins[index].field;
    struct field_reader *reader = &records->readers[index];
    struct column *column = &records->described[index];

    *column = (struct column){
        .chunk = &records->chunk, .parent = records->chunk.columns, .number = (uint32_t)index + 1};
    if (!field) {
        describe_constant(reader, records->names.origins[index].constant, column);
        return false;
    }

    reader->is_simple = field->type != PARQUET_OTHER && field->leaf < records->pages.all.count &&
                        page_reader_can_read(&records->pages.all.items[field->leaf]);
    if (reader->is_simple) {
        simple_column_start(&reader->simple, records->fd, records->split->name, field,
                            &records->pages.all.items[field->leaf]);
        simple_column_describe(&reader->simple, column, &records->group_arena);
    } else {
        column->odd_count = 1;
    }
    return !reader->is_simple;
}

static void begin_group(struct parquet_records *records) {
    const struct row_group *group = &records->footer.groups.items[records->next_group++];
    uint64_t row_size = MIN(group->plain_size, INT64_MAX) / MAX(group->rows, 1);
    uint64_t most = MIN(CHUNK_BYTES / (row_size + 1), CHUNK_CELLS / (records->names.count + 1));

    arena_reset(&records->group_arena);
    parquet_group_chunks(group, &records->pages);
    for (size_t i = 0; i < records->names.count; i++)
        if (describe_field(records, i))
            most = MIN(most, ARROW_CHUNK_ROWS);

    records->group_rows = group->rows;
    records->chunk_rows = MAX(1, MIN(most, CHUNK_MOST_ROWS));
    records->first_row = 0;
}

/* False at the end of the split. */
static bool next_chunk(struct parquet_records *records) {
    const struct row_groups *groups = &records->split->groups;

    records->first_row += records->chunk.rows;
    records->chunk.rows = records->position = 0;
    while (records->first_row == records->group_rows) {
        if (records->next_group == groups->first_group + groups->groups)
            return false;
        begin_group(records);
    }

    records->chunk.rows =
        (uint32_t)MIN(records->group_rows - records->first_row, records->chunk_rows);
    memcpy(records->chunk.columns + 1, records->described,
           records->names.count * sizeof *records->described);
    return true;
}

static void make_chunk(struct parquet_records *records) {
    uint32_t count = (uint32_t)records->names.count;
    struct column *columns = memory_new(count + 1, sizeof *columns);

    for (size_t i = 0; i < COUNT_OF(records->layout); i++)
        records->layout[i] = (unsigned char)i;
    records->layout_offsets[1] = count;
    records->readers = memory_new(count, sizeof *records->readers);
    records->described = memory_new(count, sizeof *records->described);
    records->chunk = (struct chunk){.columns = columns, .column_count = count + 1, .load = load};
    records->gives_chunks &= count && count <= COLUMN_MOST_FIELDS;

    *columns = (struct column){.chunk = &records->chunk,
                               .coding = CODING_FIELDS,
                               .model.kind = VALUE_DICT,
                               .domain = 1,
                               .fields = columns + 1,
                               .field_count = count,
                               .keys = records->names.keys,
                               .layouts = {records->layout_offsets, (char *)records->layout},
                               .is_loaded = true};
}

static void skip_damaged(struct parquet_records *records, const struct error *damage,
                         struct batch *batch) {
    const struct split *split = records->split;
    bool lists = split->options.lists_rejects;

    warn(records, SKIPPED_DAMAGED_FILE);
    diagnostic_put(
        &(struct diagnostic){.kind = lists ? DIAGNOSTIC_LISTED : DIAGNOSTIC_SKIPPED, .count = 1},
        &records->reading->diagnostics);
    records->records[0] = text_records_damaged_file(split, damage, &records->arena);
    *batch = (struct batch){.records = records->records, .count = lists};
}

/* The split's key vouches for its own bytes, and this for the footer by which they are read. */
static bool start(struct parquet_records *records, struct batch *batch, struct error *error) {
    const struct split *split = records->split;
    const struct row_groups *groups = &split->groups;
    struct stat status;
    bool is_sound = fstat(records->fd, &status) == 0 &&
                    parquet_footer_read(&records->footer, records->fd, split->name,
                                        (uint64_t)status.st_size, error);

    records->started = true;
    records->next_group = groups->first_group;
    if (!is_sound && !digest_known(groups->footer) && error->code == EDAMAGED) {
        skip_damaged(records, error, batch);
        return true;
    }
    if (!is_sound || !digest_equal(records->footer.digest, groups->footer))
        return byte_stream_stale(split->name, "overwritten", error);
    ASSERT(groups->first_group + groups->groups <= records->footer.groups.count);

    if (split->options.lists_rejects)
        records->next_group += groups->groups;
    if (!parquet_names_find(&records->names, split, &records->footer.schema, error))
        return false;
    records->path = parquet_names_text(&records->names, slice_of(split->options.path));
    make_chunk(records);
    return true;
}

/* Not by chunk_get(), since a table may have more fields than a chunk's layouts can number. */
static bool build_records(struct parquet_records *records, struct batch *batch,
                          struct error *error) {
    size_t fields = records->names.count, width = 2 * fields;
    size_t count = MIN(records->chunk.rows - records->position,
                       MIN(BATCH_CELLS / (width + 1) + 1, BATCH_RECORDS));
    struct value *items = arena_allocate(&records->arena, count * width * sizeof *items);
    uint32_t rows[BATCH_RECORDS];

    for (size_t i = 0; i < count; i++) {
        struct value row = {
            .kind = VALUE_DICT, .size = (uint32_t)fields, .items = items + i * width};

        for (size_t field = 0; field < fields; field++)
            row.items[2 * field] = records->names.keys[field];
        records->records[i] = records->split->options.with_path
                                  ? value_pair(records->path, row, &records->arena)
                                  : row;
        records->origins[i] = ++records->given;
        rows[i] = records->position++;
    }
    for (size_t field = 0; field < fields; field++)
        column_get(&records->chunk.columns[1 + field], rows, count, items + 2 * field + 1, width,
                   &records->arena);

    *batch =
        (struct batch){.records = records->records, .count = count, .origins = records->origins};
    if (records->chunk.failed)
        *error = records->chunk.failure;
    return !records->chunk.failed;
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct parquet_records *records = CONTAINER_OF(stream, struct parquet_records, stream);

    *batch = (struct batch){0};
    arena_reset(&records->arena);
    if (!records->started && !start(records, batch, error))
        return false;
    if (batch->count || records->reading->finished)
        return true;
    if (records->position == records->chunk.rows && !next_chunk(records))
        return reading_finish(records->reading, records->split, records->fd, error);
    if (!records->gives_chunks)
        return build_records(records, batch, error);

    *batch = (struct batch){
        .count = records->chunk.rows, .chunk = &records->chunk, .first_origin = records->given + 1};
    records->position = records->chunk.rows;
    records->given += records->chunk.rows;
    return true;
}

static void take_demand(struct stream *stream, struct demand demand) {
    struct parquet_records *records = CONTAINER_OF(stream, struct parquet_records, stream);

    records->gives_chunks = demand.chunks && !records->split->options.with_path;
}

static void free_records(struct stream *stream) {
    struct parquet_records *records = CONTAINER_OF(stream, struct parquet_records, stream);

    for (size_t i = 0; records->readers && i < records->names.count; i++) {
        simple_column_release(&records->readers[i].simple);
        arrow_column_release(&records->readers[i].arrow);
    }
    if (records->arrow_file)
        cpython_release(records->arrow_file);
    free(records->readers);
    free(records->described);
    free(records->chunk.columns);
    vector_release(&records->pages.all);
    parquet_names_release(&records->names);
    parquet_footer_release(&records->footer);
    arena_release(&records->group_arena);
    arena_release(&records->arena);
    free(records);
}

struct stream *parquet_records_stream(const struct split *split, int fd, struct reading *reading) {
    struct parquet_records *records = NEW(struct parquet_records);

    records->stream = (struct stream){next, free_records, take_demand};
    records->split = split;
    records->fd = fd;
    records->reading = reading;
    return &records->stream;
}
