#include "reader/split.h"

#include <stdlib.h>
#include <sys/stat.h>

static void put_run(const struct row_groups *groups, struct buffer *out) {
    wire_put_digest(out, groups->footer);
    wire_put_number(out, groups->first_group);
    wire_put_number(out, groups->groups);
    wire_put_number(out, groups->first_row);
    wire_put_bytes(out, buffer_slice(&groups->folders));
    wire_put_bytes(out, buffer_slice(&groups->names));
    wire_put_number(out, groups->is_known_by_status);
}

static void take_run(struct row_groups *groups, struct wire *in) {
    groups->footer = wire_digest(in);
    groups->first_group = wire_number(in);
    groups->groups = wire_number(in);
    groups->first_row = wire_number(in);
    groups->folders = wire_buffer(in);
    groups->names = wire_buffer(in);
    groups->is_known_by_status = wire_number(in);
}

struct digest row_groups_digest(const struct row_groups *groups) {
    struct digest digest = digest_join(groups->footer, digest_of(buffer_slice(&groups->folders)));

    digest = digest_join(digest, digest_of(buffer_slice(&groups->names)));
    return digest_join_number(digest_join_number(digest, groups->first_group), groups->groups);
}

struct byte_stream *split_open(const struct split *split, int fd, struct hasher *hasher) {
    uint64_t begin = MIN(MAX(split->begin, split->padding), split->end);
    struct byte_stream *bytes = byte_stream_from_file(fd, split->name, begin, split->end, hasher);

    return split->head.size
               ? byte_stream_guard(bytes, fd, buffer_slice(&split->head), split->padding)
               : bytes;
}

struct hasher *split_hasher(const struct split *split) {
    return split->head.size ? hasher_new_by_spans(MAX(split->begin, split->padding)) : hasher_new();
}

static bool hash_status(const struct split *split, int fd, struct hasher *hasher,
                        struct error *error) {
    struct stat status;

    if (fstat(fd, &status) != 0)
        return error_system(error, "cannot read %s", split->name);

    const int64_t numbers[] = {(int64_t)status.st_ino, status.st_size,
                               status.st_mtim.tv_sec,  status.st_mtim.tv_nsec,
                               status.st_ctim.tv_sec,  status.st_ctim.tv_nsec};
    hasher_add(hasher, numbers, sizeof numbers);
    return true;
}

bool split_hash_bytes(const struct split *split, int fd, struct hasher *hasher,
                      struct error *error) {
    if (split->groups.is_known_by_status)
        return hash_status(split, fd, hasher, error);

    struct byte_stream *stream = split_open(split, fd, hasher);
    bool good = byte_stream_drain(stream, error);
    byte_stream_free(stream);
    return good;
}

struct digest split_key(const struct split *split, struct digest bytes) {
    struct digest key = digest_join(format_digest(&split->options), bytes);

    key = digest_join_number(key, split->compression);

    /* Only the start of a file has a byte order mark or a header to drop. */
    key = digest_join_number(key, split->begin == 0);
    if (format_shows_path(&split->options))
        key = digest_join_text(digest_join_text(key, split->options.path), split->name);

    if (split->has_dialect)
        key = digest_join(key, csv_dialect_digest(&split->dialect, split->begin == 0));
    if (split->options.format == SOURCE_PARQUET)
        key = digest_join(key, row_groups_digest(&split->groups));
    return key;
}

void split_put(const struct split *split, struct buffer *out) {
    source_options_put(&split->options, out);
    wire_put_text(out, split->name);
    wire_put_number(out, split->begin);
    wire_put_number(out, split->end);
    wire_put_number(out, split->lines_before);
    wire_put_number(out, split->compression);
    wire_put_number(out, split->padding);
    wire_put_bytes(out, buffer_slice(&split->head));
    wire_put_number(out, split->has_dialect);
    if (split->has_dialect)
        csv_dialect_put(&split->dialect, out);
    if (split->options.format == SOURCE_PARQUET)
        put_run(&split->groups, out);
}

void split_take(struct split *split, struct wire *in) {
    *split = (struct split){0};
    source_options_take(&split->options, in);
    split->name = wire_text(in);
    split->begin = wire_number(in);
    split->end = wire_number(in);
    split->lines_before = wire_number(in);
    split->compression = (enum compression)wire_below(in, COMPRESSIONS);
    split->padding = wire_number(in);
    split->head = wire_buffer(in);
    split->has_dialect = wire_number(in);
    if (split->has_dialect)
        csv_dialect_take(&split->dialect, in);
    if (split->options.format == SOURCE_PARQUET)
        take_run(&split->groups, in);
    in->failed |= split->begin > split->end;
}

void split_release(struct split *split) {
    source_options_release(&split->options);
    free(split->name);
    buffer_release(&split->head);
    csv_dialect_release(&split->dialect);
    buffer_release(&split->groups.folders);
    buffer_release(&split->groups.names);
}
