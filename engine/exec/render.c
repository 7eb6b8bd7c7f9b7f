/* Decides what a record is in each format: a line of text, JSON, fields, or named columns. */
#include "exec/render.h"

#include <stdlib.h>

#include "base/assertion.h"
#include "base/map.h"
#include "exec/render_json.h"
#include "exec/render_line.h"
#include "exec/render_record.h"
#include "record/codec.h"

struct column {
    struct slice name;
    struct value cell; /* of the record being written */
};

struct renderer {
    struct line_writer line;
    struct arena arena; /* for one batch */

    /* A CSV file's header; none if its first record has no names. */
    struct column *columns;
    size_t column_count;
    struct map columns_by_name;
    struct arena header_arena;

    bool opens_array, closes_array; /* of a JSON file */
    bool marks_fields;              /* it is RENDER_FIELDS, whose lines are those of text */
};

static bool commit(void *output, struct error *error) {
    return render_output_commit(output, error);
}

static bool write_json(struct renderer *renderer, struct value record, struct error *error) {
    struct json_writer writer = {renderer->line.out, &renderer->arena, commit,
                                 renderer->line.output};

    if (!render_json(&writer, record, error))
        return false;
    buffer_append_byte(renderer->line.out, '\n');
    return true;
}

static bool write_item(struct renderer *renderer, struct value record, struct error *error) {
    struct json_writer writer = {renderer->line.out, &renderer->arena, commit,
                                 renderer->line.output};

    buffer_append(renderer->line.out, renderer->opens_array ? "[\n" : ",\n", 2);
    renderer->opens_array = false;
    return render_json(&writer, record, error);
}

static void write_verbatim(struct buffer *out, struct slice text) {
    char *at = buffer_reserve(out, text.size + 1);

    memcpy(at, text.data, text.size);
    at[text.size] = '\n';
    out->size += text.size + 1;
}

static bool write_fields(struct line_writer *line, struct value record, struct error *error) {
    for (size_t i = 0; i < record.size; i++)
        if (!line_put_item(line, record.items[i], error))
            return false;
    line_end(line);
    return true;
}

static bool write_text(struct renderer *renderer, struct value record, struct error *error) {
    if (!render_expose_items(&record, &renderer->arena, error))
        return false;

    switch (record.kind) {
    case VALUE_TUPLE:
    case VALUE_LIST:
        return write_fields(&renderer->line, record, error);
    case VALUE_DICT:
    case VALUE_GROUP:
        return write_json(renderer, record, error);
    case VALUE_NONE:
        write_verbatim(renderer->line.out, slice_of("None"));
        return true;
    case CASE_NUMBER:
        return write_fields(&renderer->line, (struct value){.size = 1, .items = &record}, error);
    default:
        if (render_is_foreign(record) &&
            !render_in_python("as_line", record, &renderer->arena, &record, error))
            return false;
        write_verbatim(renderer->line.out, value_slice(record));
        return true;
    }
}

static bool write_marked(struct renderer *renderer, struct value record, struct error *error) {
    if (!render_expose_columns(&record, &renderer->arena, error) ||
        !render_expose_items(&record, &renderer->arena, error))
        return false;
    if (record.kind != VALUE_DICT || !record.size) {
        if (render_has_items(record))
            buffer_append_byte(renderer->line.out, MARK_UNNAMED);
        return write_text(renderer, record, error);
    }

    buffer_append_byte(renderer->line.out, MARK_NAMED);
    for (size_t i = 0; i < 2 * (size_t)record.size; i++)
        if (!line_put_cell(&renderer->line, record.items[i], error))
            return false;
    line_end(&renderer->line);
    return true;
}

static bool fill_by_name(struct renderer *renderer, struct value record, struct error *error) {
    for (size_t i = 0; i < record.size; i++) {
        struct slice name;

        if (!render_name_of(record.items[2 * i], &renderer->arena, &name, error))
            return false;

        bool in_place = i < renderer->column_count && slice_equal(name, renderer->columns[i].name);
        struct column *column =
            in_place ? &renderer->columns[i] : map_get(&renderer->columns_by_name, digest_of(name));
        if (!column)
            return error_set(error, EIO,
                             "a record has the key '%.*s', but the first record, which fixes a CSV "
                             "file's columns, has not; give every record that key, or write "
                             ".jsonl or .parquet",
                             (int)MIN(name.size, RENDER_MOST_SHOWN_NAME), name.data);
        column->cell = record.items[2 * i + 1];
    }
    return true;
}

static bool fill_in_order(struct renderer *renderer, struct value record, struct error *error) {
    if (record.size > renderer->column_count)
        return error_set(error, EIO,
                         "a record has %u fields, but the first record gave the CSV file only %zu "
                         "columns; give every record the same fields",
                         record.size, renderer->column_count);

    for (size_t i = 0; i < record.size; i++)
        renderer->columns[i].cell = record.items[i];
    return true;
}

static bool write_columns(struct renderer *renderer, struct value record, struct error *error) {
    if (!render_expose_columns(&record, &renderer->arena, error) ||
        !render_expose_items(&record, &renderer->arena, error))
        return false;

    struct value alone = {.size = 1, .items = &record};
    if (!(record.kind == VALUE_DICT
              ? fill_by_name(renderer, record, error)
              : fill_in_order(renderer, render_has_items(record) ? record : alone, error)))
        return false;

    for (size_t i = 0; i < renderer->column_count; i++) {
        if (!line_put_cell(&renderer->line, renderer->columns[i].cell, error))
            return false;
        renderer->columns[i].cell = (struct value){.kind = VALUE_NONE};
    }
    line_end(&renderer->line);
    return true;
}

static bool write_row(struct renderer *renderer, struct value record, struct error *error) {
    struct value alone = {.size = 1, .items = &record};

    return render_expose_items(&record, &renderer->arena, error) &&
           write_fields(&renderer->line, render_has_items(record) ? record : alone, error);
}

static bool write_bytes(struct renderer *renderer, struct value record, struct error *error) {
    if (record.kind != VALUE_BYTES)
        return error_set(error, EIO, "a block of a file is not bytes");
    buffer_append(renderer->line.out, record.text, record.size);
    return true;
}

static bool write_string(struct renderer *renderer, struct value record, struct error *error) {
    if (record.kind != VALUE_STR && record.kind != VALUE_BYTES && record.kind != VALUE_OBJECT)
        return error_set(
            error, EIO,
            "the records of an HTML, XML, SVG, YAML or TOML file must be its lines, as "
            "strings; for a table, end the name with .csv, .json or .parquet");
    return write_text(renderer, record, error);
}

static bool write_record(struct renderer *renderer, struct value record, struct error *error) {
    if (!render_unbox(&record, &renderer->arena, error))
        return false;
    if (renderer->line.format == RENDER_TEXT)
        return (renderer->marks_fields ? write_marked : write_text)(renderer, record, error);
    if (renderer->line.format == RENDER_BYTES)
        return write_bytes(renderer, record, error);
    if (renderer->line.format == RENDER_JSONL)
        return write_json(renderer, record, error);
    if (renderer->line.format == RENDER_JSON)
        return write_item(renderer, record, error);
    if (renderer->line.format == RENDER_STRINGS)
        return write_string(renderer, record, error);
    return (renderer->columns ? write_columns : write_row)(renderer, record, error);
}

bool renderer_write(struct renderer *renderer, const struct batch *batch, struct error *error) {
    struct buffer *out = renderer->line.out;
    bool plain_text = renderer->line.format == RENDER_TEXT;

    for (size_t i = 0; i < batch->count; i++) {
        size_t start = out->size;

        if (plain_text && batch->records[i].kind == VALUE_STR) {
            write_verbatim(out, value_slice(batch->records[i]));
        } else if (!write_record(renderer, batch->records[i], error)) {
            out->size = MIN(out->size, start);
            error->origin = batch_origin(batch, i);
            return false;
        }
        if (out->size >= OUTPUT_WRITE_SIZE && !render_output_commit(renderer->line.output, error))
            return false;
    }
    arena_reset(&renderer->arena);
    return true;
}

static bool fix_columns(struct renderer *renderer, struct value first, struct error *error) {
    renderer->columns = memory_new(first.size, sizeof *renderer->columns);
    renderer->column_count = first.size;

    for (size_t i = 0; i < first.size; i++) {
        struct column *column = &renderer->columns[i];

        if (!render_name_of(first.items[2 * i], &renderer->header_arena, &column->name, error))
            return false;
        map_put(&renderer->columns_by_name, digest_of(column->name), column);
    }
    return true;
}

static void write_header(struct renderer *renderer) {
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};

    if (renderer->line.format == RENDER_EXCEL_CSV)
        buffer_append(renderer->line.out, byte_order_mark, sizeof byte_order_mark);
    for (size_t i = 0; i < renderer->column_count; i++)
        line_put_text(&renderer->line, renderer->columns[i].name);
    if (renderer->columns)
        line_end(&renderer->line);
}

static bool begin_csv(struct renderer *renderer, struct slice encoded, bool first_part,
                      struct error *error) {
    struct arena *arena = &renderer->header_arena;
    struct value first;

    if (!codec_decode(&encoded, arena, &first))
        return error_set(error, EIO, "a CSV file's first record arrived malformed");
    if (!render_unbox(&first, arena, error) || !render_expose_columns(&first, arena, error) ||
        (first.kind == VALUE_DICT && !fix_columns(renderer, first, error)))
        return false;

    if (first_part)
        write_header(renderer);
    return true;
}

struct renderer *renderer_new(const struct node *node, struct render_output *output,
                              struct error *error) {
    struct renderer *renderer = NEW(struct renderer);
    enum render_format format = node->option % RENDER_COMPRESSION_UNIT;
    struct slice heading = buffer_slice(&node->body->bytes);
    bool is_first = node->flags & STEP_FIRST_PART;
    bool is_last = !(node->flags & STEP_SEES_INDEX) || node->partition + 1 == node->partitions;

    ASSERT(!render_is_table(format));
    renderer->marks_fields = format == RENDER_FIELDS;
    renderer->line = (struct line_writer){
        .format = renderer->marks_fields ? RENDER_TEXT : format,
        .separator = format == RENDER_CSV || format == RENDER_EXCEL_CSV ? ',' : '\t',
        .output = output,
        .out = output->buffer,
        .arena = &renderer->arena};
    renderer->opens_array = format == RENDER_JSON && is_first;
    renderer->closes_array = format == RENDER_JSON && is_last;
    if (!render_has_header(format) || !heading.size ||
        begin_csv(renderer, heading, is_first, error))
        return renderer;

    renderer_free(renderer);
    return NULL;
}

bool renderer_finish(struct renderer *renderer, struct error *error) {
    if (renderer->closes_array)
        buffer_append(renderer->line.out, renderer->opens_array ? "[]\n" : "\n]\n", 3);
    return render_output_finish(renderer->line.output, error);
}

void renderer_free(struct renderer *renderer) {
    if (!renderer)
        return;

    buffer_release(&renderer->line.json);
    arena_release(&renderer->arena);
    arena_release(&renderer->header_arena);
    map_release(&renderer->columns_by_name, NULL);
    free(renderer->columns);
    free(renderer);
}
