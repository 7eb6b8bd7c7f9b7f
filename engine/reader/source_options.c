#include "reader/source_options.h"

#include <stdlib.h>

#include "reader/text/simd_lines.h"

enum {
    ASCII_CHARACTERS = 128
};

void source_options_put(const struct source_options *options, struct buffer *out) {
    wire_put_text(out, options->path);
    wire_put_number(out, options->format);
    wire_put_number(out, options->min_partitions);
    wire_put_text(out, options->encoding);
    wire_put_number(out, options->splittable);
    wire_put_number(out, options->record_size);
    wire_put_bytes(out, buffer_slice(&options->line_separator));
    wire_put_bytes(out, buffer_slice(&options->names));
    wire_put_number(out, options->with_path);
    wire_put_number(out, options->live);
    wire_put_number(out, options->ends_when_quiet);
    wire_put_number(out, options->skip_bad_lines);
    wire_put_number(out, options->skip_damaged_files);
    wire_put_number(out, options->lists_rejects);
    wire_put_number(out, options->header);
    wire_put_text(out, options->separator);
    wire_put_number(out, options->skip_plus_one);
    wire_put_number(out, options->quoting_given);
    wire_put_number(out, (unsigned char)options->quote);
    wire_put_number(out, (unsigned char)options->escape);
    wire_put_number(out, options->comment_given);
    wire_put_bytes(out, buffer_slice(&options->comment));
}

void source_options_take(struct source_options *options, struct wire *in) {
    options->path = wire_text(in);
    options->format = (enum source_format)wire_below(in, SOURCE_FORMATS);
    options->min_partitions = wire_number(in);
    options->encoding = wire_text(in);
    options->splittable = wire_number(in);
    options->record_size = wire_number(in);
    options->line_separator = wire_buffer(in);
    options->names = wire_buffer(in);
    options->with_path = wire_number(in);
    options->live = wire_number(in);
    options->ends_when_quiet = wire_number(in);
    options->skip_bad_lines = wire_number(in);
    options->skip_damaged_files = wire_number(in);
    options->lists_rejects = wire_number(in);
    options->header = wire_number(in);
    options->separator = wire_text(in);
    options->skip_plus_one = wire_number(in);
    options->quoting_given = wire_number(in);
    options->quote = (char)wire_below(in, ASCII_CHARACTERS);
    options->escape = (char)wire_below(in, ASCII_CHARACTERS);
    options->comment_given = wire_number(in);
    options->comment = wire_buffer(in);
}

void source_options_copy(struct source_options *copy, const struct source_options *options) {
    struct buffer fields = {0};

    source_options_put(options, &fields);
    struct wire in = wire_over(buffer_slice(&fields));
    source_options_take(copy, &in);
    buffer_release(&fields);
}

void source_options_release(struct source_options *options) {
    free(options->path);
    free(options->encoding);
    free(options->separator);
    buffer_release(&options->line_separator);
    buffer_release(&options->names);
    buffer_release(&options->comment);
    *options = (struct source_options){0};
}

bool format_check(const struct source_options *options, struct error *error) {
    if (options->format == SOURCE_FIXED &&
        (options->record_size == 0 || options->record_size > RECORD_MOST_BYTES))
        return error_set(error, EIO, "recordLength must be from 1 byte to %d MiB", RECORD_MOST_MIB);
    if (options->live && !format_can_be_live(options))
        return error_set(
            error, EIO,
            "live=True needs records whose ends can be found without reading the whole "
            "file, so it cannot go with multiLine, a sep= that is not ASCII, or an "
            "encoding such as UTF-16");
    if (strpbrk(options->separator, "\"\r\n"))
        return error_set(error, EIO, "sep= cannot hold a quote or a line end");
    return true;
}

struct digest format_digest(const struct source_options *options) {
    struct source_options shaping = *options;
    struct buffer fields = {0};

    shaping.path = "";
    shaping.min_partitions = 0;
    source_options_put(&shaping, &fields);

    struct digest digest = digest_of(buffer_slice(&fields));
    buffer_release(&fields);
    return digest;
}

bool format_shows_path(const struct source_options *options) {
    return format_is_whole(options) || options->with_path || options->lists_rejects;
}

bool format_is_whole(const struct source_options *options) {
    return options->format == SOURCE_WHOLE_TEXT || options->format == SOURCE_WHOLE_BYTES;
}

bool format_is_binary(const struct source_options *options) {
    return options->format == SOURCE_WHOLE_BYTES || options->format == SOURCE_FIXED ||
           options->format == SOURCE_PARQUET;
}

bool format_needs_decoder(const struct source_options *options) {
    if (format_is_binary(options) || options->format == SOURCE_BYTE_LINES)
        return false;
    return strcmp(options->encoding, "utf-8") != 0;
}

bool format_can_be_cut(const struct source_options *options) {
    struct slice ending = buffer_slice(&options->line_separator);

    if (ending.size && format_needs_decoder(options) &&
        simd_ascii_size(ending.data, ending.size) < ending.size)
        return false;
    return options->splittable && !format_is_whole(options) &&
           options->format != SOURCE_JSON_VALUES && strlen(options->separator) <= 1;
}

bool format_can_be_live(const struct source_options *options) {
    return options->format <= SOURCE_JSON_LINES && format_can_be_cut(options);
}

bool format_may_end_record(const struct source_options *options, char byte) {
    const struct buffer *ending = &options->line_separator;

    if (ending->size)
        return byte == ending->data[ending->size - 1];
    return format_is_binary(options) || simd_is_line_end(byte);
}
