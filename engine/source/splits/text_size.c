#include "source/splits/text_size.h"

#include <endian.h>

#include "base/file.h"
#include "base/map.h"
#include "reader/bytes/decompress.h"

enum {
    SAMPLE = 256 << 10,         /* of the file */
    BZIP2_SAMPLE = 1 << 20,     /* which gives nothing until it has a whole block of its own */
    LONGEST_SAMPLE = 256 << 20, /* of text */
    GZIP_MOST_RATIO = 1032
};

#define GZIP_WRAP ((uint64_t)1 << 32)

struct byte_stream *text_stream(const struct snapshot *file, int fd, uint64_t size) {
    struct byte_stream *stored = byte_stream_from_file(fd, file->name, 0, size, NULL);

    return decompress_stream(stored, file->compression);
}

/* Anything else needs the reader's own unpacking, or its complaint. */
static bool holds_plain_text(const struct snapshot *file, int fd, struct digest *start) {
    struct byte_stream *text = text_stream(file, fd, file->size);
    struct buffer head = {0};
    struct error ignored;
    bool is_plain = byte_stream_append(text, &head, SNAPSHOT_SAMPLE, &ignored) &&
                    !compression_of(buffer_slice(&head)) &&
                    file_kind_of(buffer_slice(&head)) == FILE_TEXT;

    *start = digest_of(buffer_slice(&head));
    buffer_release(&head);
    byte_stream_free(text);
    return is_plain;
}

/* Takes the rest of the file to be like its start. Empty blocks cost less than a long last one. */
static uint64_t extrapolate(const struct snapshot *file, int fd) {
    uint64_t size = MIN(file->size, file->compression == COMPRESSION_BZIP2 ? BZIP2_SAMPLE : SAMPLE);
    struct byte_stream *text = text_stream(file, fd, size);
    struct buffer piece = {0};
    struct error ignored;

    while (byte_stream_append(text, &piece, BYTE_STREAM_BLOCK, &ignored) && piece.size &&
           text->given < LONGEST_SAMPLE)
        piece.size = 0;

    uint64_t estimate = (uint64_t)((double)text->given / (double)size * (double)file->size);
    buffer_release(&piece);
    byte_stream_free(text);
    return size < file->size ? estimate + estimate / 8 : estimate;
}

/* A gzip file ends with the size of its last member's text, less any multiple of 4 GiB. */
static uint64_t estimate_gzip(const struct snapshot *file, int fd) {
    uint32_t trailer = 0;

    file_read_at(fd, &trailer, sizeof trailer, file->size - MIN(file->size, sizeof trailer));
    uint64_t stated = le32toh(trailer), most = file->size * GZIP_MOST_RATIO;
    if (file->size <= SAMPLE && stated >= file->size && stated <= most)
        return stated;

    uint64_t sampled = extrapolate(file, fd);
    if (sampled > stated)
        stated += (sampled - stated + GZIP_WRAP / 2) / GZIP_WRAP * GZIP_WRAP;
    return 3 * stated >= 2 * sampled && stated <= 4 * sampled ? stated : sampled;
}

/* Whether a bad row or a damaged file is skipped depends on bytes far beyond any block. */
static bool can_be_cut(const struct snapshot *file, const struct source_options *options) {
    bool is_quick = file->compression == COMPRESSION_GZIP || file->compression == COMPRESSION_ZSTD;

    return format_can_be_live(options) && !options->lists_rejects && !options->skip_damaged_files &&
           !(options->format == SOURCE_CSV && options->skip_bad_lines) &&
           !compression_is_archive(file->compression) && (is_quick || file->size > BZIP2_SAMPLE);
}

struct text_size text_size_find(struct live_store *store, const struct snapshot *file,
                                const struct source_options *options) {
    struct digest name = digest_join_text(digest_join(file->identity, file->ends), "text size");
    struct error ignored;
    struct text_size size = {0};

    if (!store || !can_be_cut(file, options) || live_store_get(store, name, &size, sizeof size))
        return size;

    int fd = snapshot_open(file, &ignored);
    if (fd >= 0 && holds_plain_text(file, fd, &size.head)) {
        size.estimate =
            (file->compression == COMPRESSION_GZIP ? estimate_gzip : extrapolate)(file, fd);
        live_store_put(store, name, &size, sizeof size);
    }
    file_close(&fd);
    return size;
}
