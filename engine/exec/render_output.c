#include "exec/render_output.h"

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "base/assertion.h"

enum {
    LARGEST_MEMBER = 16 << 20,
    GZIP_LEVEL = 1,
    GZIP_OVERHEAD = 1 << 10 /* more than a member's header and end */
};

struct deflater {
    struct isal_zstream stream;
    uint8_t memory[ISAL_DEF_LVL1_DEFAULT];
};

static bool put_gzip(struct render_output *to, struct slice text, struct buffer *out) {
    struct deflater *deflater = to->deflater = to->deflater ?: NEW(struct deflater);
    struct isal_zstream *stream = &deflater->stream;
    size_t room = text.size + text.size / 8 + GZIP_OVERHEAD;

    isal_deflate_stateless_init(stream);
    stream->level = GZIP_LEVEL;
    stream->level_buf = deflater->memory;
    stream->level_buf_size = sizeof deflater->memory;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = true;
    stream->next_in = (uint8_t *)text.data;
    stream->avail_in = (uint32_t)text.size;
    stream->next_out = (uint8_t *)buffer_reserve(out, room);
    stream->avail_out = (uint32_t)room;

    bool good = isal_deflate_stateless(stream) == COMP_OK;
    out->size += good ? room - stream->avail_out : 0;
    return good;
}

static la_ssize_t take_output(struct archive *archive, void *out, const void *data, size_t size) {
    (void)archive;
    buffer_append(out, data, size);
    return (la_ssize_t)size;
}

static bool add_filter(struct archive *archive, enum render_compression compression) {
    static int (*const add[RENDER_COMPRESSIONS])(struct archive *) = {
        [RENDER_ZSTD] = archive_write_add_filter_zstd,
        [RENDER_BZIP2] = archive_write_add_filter_bzip2,
        [RENDER_XZ] = archive_write_add_filter_xz,
        [RENDER_LZ4] = archive_write_add_filter_lz4};

    ASSERT(add[compression]);

    /* xz's usual level sets up a dictionary that is many times the size of a member. */
    return add[compression](archive) == ARCHIVE_OK &&
           (compression != RENDER_XZ ||
            archive_write_set_filter_option(archive, NULL, "compression-level", "1") == ARCHIVE_OK);
}

static bool put_other(enum render_compression compression, struct slice text, struct buffer *out) {
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();

    if (entry)
        archive_entry_set_filetype(entry, AE_IFREG);
    bool good = archive && entry && add_filter(archive, compression) &&
                archive_write_set_format_raw(archive) == ARCHIVE_OK &&
                archive_write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
                archive_write_open(archive, out, NULL, take_output, NULL) == ARCHIVE_OK &&
                archive_write_header(archive, entry) == ARCHIVE_OK &&
                archive_write_data(archive, text.data, text.size) == (la_ssize_t)text.size &&
                archive_write_close(archive) == ARCHIVE_OK;

    archive_entry_free(entry);
    archive_write_free(archive);
    return good;
}

bool render_output_commit(struct render_output *to, struct error *error) {
    struct slice rest = buffer_slice(&to->plain);

    if (to->compression == RENDER_PLAIN)
        return output_commit(to->output, error);

    to->plain.size = 0;
    to->begun = true;
    do {
        struct slice text = {rest.data, MIN(rest.size, LARGEST_MEMBER)};
        struct buffer *out = output_buffer(to->output);

        if (!(to->compression == RENDER_GZIP ? put_gzip(to, text, out)
                                             : put_other(to->compression, text, out)))
            return error_set(error, EIO, "the compressor failed");
        if (!output_commit(to->output, error))
            return false;
        rest = slice_after(rest, text.size);
    } while (rest.size);
    return true;
}

bool render_output_finish(struct render_output *to, struct error *error) {
    return to->compression == RENDER_PLAIN || (to->begun && !to->plain.size) ||
           render_output_commit(to, error);
}

void render_output_init(struct render_output *to, struct output *output,
                        enum render_compression compression) {
    *to = (struct render_output){.output = output, .compression = compression};
    to->buffer = compression == RENDER_PLAIN ? output_buffer(output) : &to->plain;
}

void render_output_release(struct render_output *to) {
    free(to->deflater);
    buffer_release(&to->plain);
}
