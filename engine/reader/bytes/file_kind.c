#include "reader/bytes/file_kind.h"

enum {
    WIDE_SAMPLE = 16
};

#define SIGNATURE(bytes)                                                                           \
    { bytes, sizeof bytes - 1 }

static const struct {
    struct slice signature;
    const char *advice;
} kinds[FILE_KINDS] = {
    [FILE_WIDE_TEXT] = {{0},
                        "starts as UTF-16 or UTF-32 does, with NULs or a byte order mark: name its "
                        "encoding, as in encoding=\"utf-16\""},
    [FILE_LEADING_NULS] = {{0},
                           "starts with NULs, as a log does that was truncated while it was open: "
                           "give live=True to skip them, or use_unicode=False for bytes"},
    [FILE_OFFICE] =
        {SIGNATURE("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
         "is an Excel workbook, or another office document: open it, and save it as CSV"},
    [FILE_PARQUET] = {SIGNATURE("PAR1\x15"), "is a Parquet file: read it with sc.parquetFile"},
    [FILE_ARROW] = {SIGNATURE("ARROW1\0\0"),
                    "is an Arrow file: read it with pyarrow.feather.read_table"},
    [FILE_AVRO] = {SIGNATURE("Obj\x01"), "is an Avro file: convert it to Parquet or JSON lines"},
    [FILE_SQLITE] = {SIGNATURE("SQLite format 3\0"),
                     "is an SQLite database: query it with the sqlite3 module"},
    [FILE_RAR] = {SIGNATURE("Rar!\x1a\x07"), "is a RAR archive: unpack it first"},
};

/* Whether it is characters of `width` bytes, all NUL but the one at `place`. */
static bool has_stride(struct slice head, size_t width, size_t place) {
    for (size_t i = 0; i < MIN(head.size, WIDE_SAMPLE); i++)
        if ((head.data[i] != '\0') != (i % width == place))
            return false;
    return head.size >= 2 * width;
}

static bool is_wide(struct slice head) {
    return slice_starts_with(head, slice_of("\xff\xfe")) ||
           slice_starts_with(head, slice_of("\xfe\xff")) ||
           slice_starts_with(head, (struct slice)SIGNATURE("\0\0\xfe\xff")) ||
           has_stride(head, 2, 0) || has_stride(head, 2, 1) || has_stride(head, 4, 0) ||
           has_stride(head, 4, 3);
}

enum file_kind file_kind_of(struct slice head) {
    for (size_t i = 0; i < FILE_KINDS; i++)
        if (kinds[i].signature.size && slice_starts_with(head, kinds[i].signature))
            return (enum file_kind)i;

    if (is_wide(head))
        return FILE_WIDE_TEXT;
    return slice_starts_with(head, (struct slice)SIGNATURE("\0\0\0\0")) ? FILE_LEADING_NULS
                                                                        : FILE_TEXT;
}

static bool expects_nuls(const struct source_options *options) {
    struct slice ending = buffer_slice(&options->line_separator);

    return !options->splittable || memchr(ending.data, '\0', ending.size);
}

bool file_kind_check(enum file_kind kind, const char *name, const struct source_options *options,
                     struct error *error) {
    if (kind == FILE_TEXT || format_is_binary(options) || format_is_whole(options) ||
        options->format == SOURCE_BYTE_LINES)
        return true;
    if ((kind == FILE_WIDE_TEXT || kind == FILE_LEADING_NULS) && expects_nuls(options))
        return true;

    if (kind == FILE_WIDE_TEXT || kind == FILE_LEADING_NULS)
        return error_set(error, EIO, "%s, line 1: the file %s", name, kinds[kind].advice);
    return error_set(error, EIO, "%s %s", name, kinds[kind].advice);
}
