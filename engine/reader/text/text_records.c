#include "reader/text/text_records.h"

#include <stdlib.h>

#include "base/map.h"
#include "reader/bytes/decoder.h"
#include "reader/bytes/unpack.h"
#include "reader/csv/csv.h"
#include "reader/diagnostic.h"
#include "reader/split_location.h"
#include "reader/text/delimited.h"
#include "reader/text/json_records.h"
#include "reader/text/lines.h"
#include "reader/text/utf8_repair.h"
#include "reader/text/whole_file.h"

enum {
    MOST_WARNINGS = 100, /* of one split, which may be an archive of many files */
    REJECT_FIELDS = 5
};

struct text_records {
    struct stream stream;
    const struct split *split;
    struct reading *reading;
    struct unpacker unpacker;
    struct error *failure; /* held back while the records before it are given */
    struct map warned;
    uint64_t rejects;
    struct needles needles;
    struct arena arena;  /* for what lasts as long as the file in hand */
    struct value notice; /* a record about a whole file */

    /* The file in hand. */
    struct split file; /* the split, under the file's name and path */
    struct value path;
    struct parser *parser;
    const struct byte_stream *bytes; /* decompressed and not yet decoded: what input_bytes counts */
    size_t warnings_seen;
    uint64_t first_offset;
};

static struct parser *(*const parsers[SOURCE_FORMATS])(const struct split *,
                                                       struct byte_stream *) = {
    [SOURCE_LINES] = lines_parser,
    [SOURCE_BYTE_LINES] = lines_parser,
    [SOURCE_CSV] = csv_parser,
    [SOURCE_JSON_LINES] = lines_parser,
    [SOURCE_JSON_VALUES] = json_values_parser,
    [SOURCE_WHOLE_TEXT] = whole_file_parser,
    [SOURCE_WHOLE_BYTES] = whole_file_parser,
    [SOURCE_FIXED] = whole_fixed_parser,
};

/* Finding a line reads the split again, so a reason with an origin is given once for all files. */
static void warn(struct text_records *records, const char *reason, uint64_t origin,
                 const char *member) {
    struct digest name = digest_join_text(map_key_text(reason), origin ? "" : member);
    struct split_location location = {0};

    if (records->split->options.lists_rejects || records->warned.count == MOST_WARNINGS ||
        map_get(&records->warned, name))
        return;
    map_put(&records->warned, name, records);

    if (origin)
        split_location_find(&location, records->split, records->unpacker.fd, origin);
    diagnostic_put(&(struct diagnostic){DIAGNOSTIC_WARNING, location.line, slice_of(reason),
                                        buffer_slice(&location.text), slice_of(member), 0},
                   &records->reading->diagnostics);
    split_location_release(&location);
}

static struct value str_of(const char *text, struct arena *arena) {
    struct slice copy = {arena_copy(arena, text, strlen(text)), strlen(text)};

    copy = utf8_repair(copy, arena);
    return value_str(copy.data, copy.size, 0);
}

static struct value listed(const struct split *file, uint64_t line, struct value reason,
                           struct value text, struct arena *arena) {
    struct value entry = value_sequence(VALUE_TUPLE, REJECT_FIELDS, arena);

    entry.items[0] = reason.kind == VALUE_NONE ? reason : str_of(file->name, arena);
    entry.items[1] = value_int((int64_t)line);
    entry.items[2] = value_bool(file->begin == 0);
    entry.items[3] = reason;
    entry.items[4] = text;
    return entry;
}

struct value text_records_damaged_file(const struct split *split, const struct error *damage,
                                       struct arena *arena) {
    const char *cause = strstr(damage->message, ": ") ?: ": ";
    struct slice no_text = {arena_copy(arena, "", 0), 0}; /* padded, as a value's must be */

    return listed(split, 0, str_of(cause + 2, arena), value_bytes(no_text), arena);
}

static void keep_only_rejects(const struct text_records *records) {
    struct parser *parser = records->parser;
    size_t count = parser->count;

    parser->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct value reject = parser->records[i];

        if (reject.kind == VALUE_TUPLE) {
            uint64_t line = line_window_lines_before(&parser->window, parser->origins[i]) + 1;

            parser_add(
                parser,
                listed(&records->file, line, reject.items[0], reject.items[1], &parser->arena), 0);
        }
    }
}

static char *joined(const char *start, const char *end, struct arena *arena) {
    char *text = string_format("%s%s", start, end);

    arena_defer(arena, free, text);
    return text;
}

static const char *member_name(const struct text_records *records) {
    return records->file.name + strlen(records->split->name);
}

static void open_file(struct text_records *records, struct byte_stream *bytes) {
    const struct source_options *options = &records->split->options;

    arena_reset(&records->arena);
    records->file.name = joined(bytes->name, "", &records->arena);
    records->file.options.path = joined(options->path, member_name(records), &records->arena);
    records->path = str_of(records->file.options.path, &records->arena);
    records->bytes = bytes;
    records->warnings_seen = 0;
    records->parser = (options->line_separator.size ? delimited_parser : parsers[options->format])(
        &records->file, decoder_stream_for(bytes, options));
    records->parser->needles = &records->needles;
    records->parser->window.dropped = records->first_offset;
}

static void close_file(struct text_records *records) {
    struct parser *parser = records->parser;

    records->first_offset += split_location_span(parser->window.stream->given);
    records->rejects += parser->rejects;
    records->parser = NULL;
    parser_free(parser);
}

/* A damaged file gives none of its records, since those before the damage may be wrong too. */
static bool skip_if_damaged(struct text_records *records, struct batch *batch,
                            struct error *error) {
    const struct split *split = records->split;

    if (unpack_check(split, records->unpacker.fd, error))
        return true;
    if (error->code != EDAMAGED)
        return false;

    records->notice = text_records_damaged_file(split, error, &records->arena);
    *batch = (struct batch){&records->notice, split->options.lists_rejects, NULL};
    warn(records, SKIPPED_DAMAGED_FILE, 0, "");
    records->rejects++;
    return reading_finish(records->reading, split, records->unpacker.fd, error);
}

static bool next_file(struct text_records *records, struct batch *batch, struct error *error) {
    const struct split *split = records->split;
    struct byte_stream *bytes;

    if (!records->unpacker.started && split->compression && split->options.skip_damaged_files &&
        !skip_if_damaged(records, batch, error))
        return false;
    if (records->reading->finished)
        return true;
    if (!unpacker_next(&records->unpacker, &bytes, error))
        return false;

    if (records->unpacker.had_links)
        warn(records, "links in an archive were left out", 0, "");
    if (bytes)
        open_file(records, bytes);
    records->reading->finished = !bytes;
    return true;
}

/* Gives what the parser has next, which may be nothing, even on failure. */
static bool parse(struct text_records *records, struct batch *batch, struct error *error) {
    const struct source_options *options = &records->split->options;
    struct parser *parser = records->parser;
    uint64_t bytes_before = records->bytes->given;

    parser->count = 0;
    arena_reset(&parser->arena);
    bool good = parser->fill(parser, error);

    task_metrics.input_bytes += records->bytes->given - bytes_before;
    for (; records->warnings_seen < parser->warnings.count; records->warnings_seen++) {
        const struct parser_warning *warning = &parser->warnings.items[records->warnings_seen];

        warn(records, warning->reason, warning->origin, member_name(records));
    }

    if (good && !parser->count) {
        if (options->lists_rejects) {
            struct line_window *window = &parser->window;
            struct value none = {.kind = VALUE_NONE};

            records->notice =
                listed(&records->file, line_window_lines_before(window, line_window_origin(window)),
                       none, none, &records->arena);
            *batch = (struct batch){&records->notice, 1, NULL};
        }
        close_file(records);
        return true;
    }

    if (options->lists_rejects)
        keep_only_rejects(records);
    for (size_t i = 0; options->with_path && i < parser->count; i++)
        parser->records[i] = value_pair(records->path, parser->records[i], &parser->arena);
    *batch = (struct batch){parser->records, parser->count, parser->origins};
    return good;
}

static void hold_failure(struct text_records *records, const struct error *error) {
    records->failure = NEW(struct error);
    *records->failure = *error;
    if (error->code == EDAMAGED) {
        records->failure->code = EIO;
        error_append(records->failure, ADVICE_ON_DAMAGE);
    }
}

static bool next(struct stream *stream, struct batch *batch, struct error *error) {
    struct text_records *records = CONTAINER_OF(stream, struct text_records, stream);

    *batch = (struct batch){0};
    while (!batch->count && !records->failure && !records->reading->finished)
        if (!(records->parser ? parse : next_file)(records, batch, error))
            hold_failure(records, error);
    if (batch->count || !records->failure)
        return true;

    *error = *records->failure;
    if (error->origin)
        split_location_append(records->split, records->unpacker.fd, error);
    error->origin = 0;
    return false;
}

static void take_demand(struct stream *stream, struct demand demand) {
    struct text_records *records = CONTAINER_OF(stream, struct text_records, stream);
    const struct source_options *options = &records->split->options;

    if (options->format == SOURCE_LINES && !options->with_path && !options->lists_rejects)
        records->needles = demand.needles;
}

static void free_records(struct stream *stream) {
    struct text_records *records = CONTAINER_OF(stream, struct text_records, stream);
    bool lists = records->split->options.lists_rejects;

    if (records->parser)
        close_file(records);
    if (records->rejects)
        diagnostic_put(&(struct diagnostic){.kind = lists ? DIAGNOSTIC_LISTED : DIAGNOSTIC_SKIPPED,
                                            .count = records->rejects},
                       &records->reading->diagnostics);

    unpacker_release(&records->unpacker);
    map_release(&records->warned, NULL);
    arena_release(&records->arena);
    free(records->failure);
    free(records);
}

struct stream *text_records_stream(const struct split *split, int fd, struct reading *reading) {
    struct text_records *records = NEW(struct text_records);

    records->stream = (struct stream){next, free_records, take_demand};
    records->split = split;
    records->file = *split;
    records->reading = reading;
    records->unpacker = (struct unpacker){.split = split, .fd = fd, .hasher = reading->hasher};
    return &records->stream;
}
