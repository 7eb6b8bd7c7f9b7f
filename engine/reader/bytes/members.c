#include "reader/bytes/members.h"

#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>

#include "reader/bytes/archive_feed.h"

enum {
    EMPTY_ZIP_SIZE = 22 /* which libarchive reads only as a stream */
};

struct members {
    struct archive_feed feed; /* first, as the context of libarchive's callbacks */
    int fd;
    uint64_t size, position;
    struct byte_stream file;
    struct buffer name;
    bool had_links, is_document;
};

static la_ssize_t supply_at(struct archive *archive, void *context, const void **data) {
    struct members *members = context;
    struct archive_feed *feed = &members->feed;
    size_t size = MIN(members->size - members->position, BYTE_STREAM_BLOCK);

    (void)archive;
    *data = buffer_reserve(&feed->block, size);
    feed->input_failed = !byte_stream_read_exactly(members->fd, feed->input->name, feed->block.data,
                                                   size, members->position, feed->error);
    members->position += size;
    return feed->input_failed ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    struct members *members = context;
    uint64_t start = whence == SEEK_END   ? members->size
                     : whence == SEEK_CUR ? members->position
                                          : 0;
    la_int64_t place;

    (void)archive;
    if (__builtin_add_overflow(start, offset, &place))
        return ARCHIVE_FATAL;
    members->position = MIN((uint64_t)MAX(place, 0), members->size);
    return (la_int64_t)members->position;
}

static bool start(struct members *members) {
    struct archive_feed *feed = &members->feed;
    struct archive *archive = feed->archive = archive_read_new();
    bool seeks = members->fd >= 0 && feed->compression != COMPRESSION_TAR;

    if (feed->compression == COMPRESSION_TAR) {
        archive_read_support_format_tar(archive);
        archive_read_set_options(archive, "read_concatenated_archives");
    } else if (feed->compression == COMPRESSION_7Z) {
        archive_read_support_format_7zip(archive);
    } else if (seeks && members->size > EMPTY_ZIP_SIZE) {
        archive_read_support_format_zip_seekable(archive);
    } else {
        archive_read_support_format_zip_streamable(archive);
    }

    if (seeks)
        archive_read_set_seek_callback(archive, seek);
    return archive_read_open(archive, members, NULL, seeks ? supply_at : archive_feed_supply,
                             NULL) == ARCHIVE_OK ||
           archive_feed_fail(feed);
}

static bool is_litter(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

    return *name == '.' || *name == '_' || strstr(path, "__MACOSX/") ||
           strcasecmp(name, "Thumbs.db") == 0 || strcasecmp(name, "desktop.ini") == 0;
}

/* Office Open XML, and OpenDocument. One of these comes before any other member. */
static bool is_part_of_document(const char *path) {
    static const char *const starts[] = {"[Content_Types].xml", "_rels/.rels", "docProps/",
                                         "xl/_rels/",           "xl/workbook", "xl/worksheets/",
                                         "xl/drawings/",        "xl/theme/"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (slice_starts_with(slice_of(path), slice_of(starts[i])))
            return true;
    return strcmp(path, "mimetype") == 0;
}

static bool read_file(struct byte_stream *stream, char *data, size_t size, size_t *got,
                      struct error *error) {
    struct members *members = CONTAINER_OF(stream, struct members, file);

    members->feed.error = error;
    la_ssize_t result = archive_read_data(members->feed.archive, data, size);
    *got = (size_t)MAX(result, 0);
    return result >= 0 || archive_feed_fail(&members->feed);
}

static void leave_file(struct byte_stream *stream) {
    (void)stream;
}

static bool open_file(struct members *members, struct archive_entry *entry, const char *path,
                      struct error *error) {
    while (path[0] == '/' || (path[0] == '.' && path[1] == '/'))
        path++;

    members->name.size = 0;
    buffer_format(&members->name, "%s/%s", members->feed.input->name, path);
    members->file = (struct byte_stream){
        .read = read_file, .free = leave_file, .name = buffer_string(&members->name)};
    return !archive_entry_is_encrypted(entry) ||
           error_set(error, EIO, "%s is encrypted: unpack it first", members->file.name);
}

bool members_next(struct members *members, struct byte_stream **file, struct error *error) {
    struct archive_feed *feed = &members->feed;

    *file = NULL;
    feed->error = error;
    if (!feed->archive && !start(members))
        return false;

    for (struct archive_entry *entry;;) {
        int status = archive_read_next_header(feed->archive, &entry);

        if (status == ARCHIVE_EOF)
            return byte_stream_drain(feed->input, error);
        if (status != ARCHIVE_OK &&
            status != ARCHIVE_WARN) /* as for a name that will not convert */
            return archive_feed_fail(feed);

        const char *path = archive_entry_pathname(entry) ?: archive_entry_pathname_utf8(entry) ?: "?";
        bool is_link = archive_entry_hardlink(entry) || archive_entry_symlink(entry);

        members->had_links |= is_link && !is_litter(path);
        members->is_document = feed->compression == COMPRESSION_ZIP && is_part_of_document(path);
        if (members->is_document ||
            (archive_entry_filetype(entry) == AE_IFREG && !is_link && !is_litter(path))) {
            *file = &members->file;
            return open_file(members, entry, path, error);
        }
    }
}

const char *members_name(const struct members *members) {
    return members->feed.input->name;
}

bool members_had_links(const struct members *members) {
    return members->had_links;
}

bool members_are_document(const struct members *members) {
    return members->is_document;
}

struct members *members_new(struct byte_stream *input, enum compression format, int fd,
                            uint64_t size) {
    struct members *members = NEW(struct members);

    members->feed = (struct archive_feed){.input = input, .compression = format};
    members->fd = fd;
    members->size = size;
    return members;
}

void members_free(struct members *members) {
    archive_feed_release(&members->feed);
    buffer_release(&members->name);
    free(members);
}
