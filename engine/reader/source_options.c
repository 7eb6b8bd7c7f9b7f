#include "reader/source_options.h"

#include <stdlib.h>

void source_options_put(const struct source_options *options, struct buffer *out) {
    wire_put_text(out, options->path);
    wire_put_number(out, options->format);
    wire_put_number(out, options->min_partitions);
    wire_put_text(out, options->encoding);
    wire_put_number(out, options->splittable);
    wire_put_number(out, options->record_size);
    wire_put_number(out, options->header);
    wire_put_text(out, options->separator);
    wire_put_number(out, options->skip_plus_one);
}

void source_options_take(struct source_options *options, struct wire *in) {
    options->path = wire_text(in);
    options->format = (enum source_format)wire_below(in, SOURCE_FORMATS);
    options->min_partitions = wire_number(in);
    options->encoding = wire_text(in);
    options->splittable = wire_number(in);
    options->record_size = wire_number(in);
    options->header = wire_number(in);
    options->separator = wire_text(in);
    options->skip_plus_one = wire_number(in);
}

void source_options_release(struct source_options *options) {
    free(options->path);
    free(options->encoding);
    free(options->separator);
    *options = (struct source_options){0};
}

bool format_check(const struct source_options *options, struct error *error) {
    if (options->format == SOURCE_FIXED &&
        (options->record_size == 0 || options->record_size > RECORD_MOST_BYTES))
        return error_set(error, EIO, "recordLength must be from 1 byte to %d MiB", RECORD_MOST_MIB);
    if (strpbrk(options->separator, "\"\r\n"))
        return error_set(error, EIO, "sep= cannot hold a quote or a line end");
    return true;
}

struct digest format_digest(const struct source_options *options) {
    const uint64_t numbers[] = {options->format, options->record_size, options->header,
                                options->skip_plus_one};
    struct digest digest = digest_of((struct slice){(const char *)numbers, sizeof numbers});

    return digest_join_text(digest_join_text(digest, options->encoding), options->separator);
}

bool format_is_whole(const struct source_options *options) {
    return options->format == SOURCE_WHOLE_TEXT || options->format == SOURCE_WHOLE_BYTES;
}

bool format_is_binary(const struct source_options *options) {
    return options->format == SOURCE_WHOLE_BYTES || options->format == SOURCE_FIXED;
}

bool format_needs_decoder(const struct source_options *options) {
    if (format_is_binary(options) || options->format == SOURCE_BYTE_LINES)
        return false;
    return strcmp(options->encoding, "utf-8") != 0;
}

bool format_can_be_cut(const struct source_options *options) {
    return options->splittable && !format_is_whole(options) && strlen(options->separator) <= 1;
}
