#include "reader/bytes/file_kind.h"

#include "reader/bytes/compression.h"
#include "reader/text/utf8_repair.h"

enum {
    WIDE_SAMPLE = 16,
    BINARY_SHARE = 50 /* one control byte in so many; compressed data has one in 18 */
};

#define SIGNATURE(bytes)                                                                           \
    { bytes, sizeof bytes - 1 }

static const struct {
    struct slice signature;
    const char *advice;
    size_t offset;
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
    [FILE_ARROW_STREAM] = {{0},
                           "is in Arrow's stream format: read it with pyarrow.ipc.open_stream"},
    [FILE_ORC] = {{0}, "is an ORC file: read it with pyarrow.orc.read_table"},
    [FILE_LZO] = {SIGNATURE("\x89LZO\0"), "is compressed with LZO: unpack it first, with lzop -d"},
    [FILE_SEQUENCE] = {SIGNATURE("SEQ\6"),
                       "is a Hadoop SequenceFile: read it with sc.sequenceFile, under --master"},
    [FILE_DUCKDB] = {SIGNATURE("DUCK\x40\0"),
                     "is a DuckDB database: attach it in a query, in NAME.rdd.sql", 8},
    [FILE_PDF] = {SIGNATURE("%PDF-"),
                  "is a PDF document: take its text out first, as with pdftotext"},
    [FILE_JOURNAL] = {SIGNATURE("LPKSHHRH"),
                      "is a systemd journal: export it with journalctl -o json --file"},
    [FILE_EVENT_LOG] = {SIGNATURE("ElfFile\0"),
                        "is a Windows event log: export it as text or JSON"},
    [FILE_HDF5] = {SIGNATURE("\x89HDF\r\n"), "is an HDF5 file: read it with h5py"},
    [FILE_NUMPY] = {SIGNATURE("\x93NUMPY"), "is a NumPy array: read it with numpy.load"},
    [FILE_PICTURE] = {SIGNATURE("\x89PNG"), "is a PNG picture: sc.binaryFiles gives its bytes"},
    [FILE_PROGRAM] = {SIGNATURE("\177ELF"),
                      "is a program or a core dump: sc.binaryFiles gives its bytes"},
    [FILE_BINARY] =
        {{0},
         "is not text: sc.binaryFiles gives its bytes, and use_unicode=False its lines as bytes"},
};

/* Formats that have no signature, and are binary. */
static const struct {
    const char *suffix, *name;
} unsigned_formats[] = {{".br", "Brotli"},
                        {".snappy", "Snappy, without its frames"},
                        {".deflate", "Deflate, without a header"}};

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

/* It has the control bytes that neither terminals nor separators use, and is no UTF-8 either. */
static bool is_binary(struct slice head) {
    const uint32_t unused = 0x07ff0070; /* 4 to 6, and 16 to 26 */
    const size_t cut_character = 3;
    size_t controls = 0;

    head.size = MIN(head.size, COMPRESSION_HEAD);
    for (size_t i = 0; i < head.size; i++)
        controls += (unsigned char)head.data[i] < ' ' && unused >> head.data[i] & 1;
    return controls && controls * BINARY_SHARE >= head.size &&
           (utf8_valid_size(head) + cut_character < head.size || memchr(head.data, 0, head.size));
}

/* The two whose signatures might be text, or another format's. */
static enum file_kind kind_of_binary(struct slice head) {
    if (slice_starts_with(head, slice_of("ORC")))
        return FILE_ORC;
    return slice_starts_with(head, slice_of("\xff\xff\xff\xff")) ? FILE_ARROW_STREAM : FILE_BINARY;
}

enum file_kind file_kind_of(struct slice head) {
    for (size_t i = 0; i < FILE_KINDS; i++)
        if (kinds[i].signature.size && head.size > kinds[i].offset &&
            slice_starts_with(slice_after(head, kinds[i].offset), kinds[i].signature))
            return (enum file_kind)i;

    if (is_wide(head))
        return FILE_WIDE_TEXT;
    if (slice_starts_with(head, (struct slice)SIGNATURE("\0\0\0\0")))
        return FILE_LEADING_NULS;
    return is_binary(head) ? kind_of_binary(head) : FILE_TEXT;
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
    if ((kind == FILE_WIDE_TEXT || kind == FILE_LEADING_NULS || kind == FILE_BINARY) &&
        expects_nuls(options))
        return true;

    if (kind == FILE_WIDE_TEXT || kind == FILE_LEADING_NULS)
        return error_set(error, EIO, "%s, line 1: the file %s", name, kinds[kind].advice);
    for (size_t i = 0; kind == FILE_BINARY && i < COUNT_OF(unsigned_formats); i++)
        if (!strcmp(strrchr(name, '.') ?: "", unsigned_formats[i].suffix))
            return error_set(error, EIO, "%s is compressed with %s: unpack it first", name,
                             unsigned_formats[i].name);
    return error_set(error, EIO, "%s %s", name, kinds[kind].advice);
}
