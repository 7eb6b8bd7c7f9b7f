#include "dataset/file_format.h"

#include <strings.h>

#include "dataset/target.h"

struct ending {
    const char *text;
    unsigned meaning;
};

static const struct ending compressions[] = {{".gz", RENDER_GZIP},   {".zst", RENDER_ZSTD},
                                             {".bz2", RENDER_BZIP2}, {".xz", RENDER_XZ},
                                             {".lz4", RENDER_LZ4},   {0}};

static const struct ending formats[] = {{".excel.csv", RENDER_EXCEL_CSV},
                                        {".csv", RENDER_CSV},
                                        {".tsv", RENDER_TSV},
                                        {".jsonl", RENDER_JSONL},
                                        {".ndjson", RENDER_JSONL},
                                        {".json", RENDER_JSON},
                                        {".parquet", RENDER_PARQUET},
                                        {".arrow", RENDER_ARROW},
                                        {".feather", RENDER_ARROW},
                                        {".txt", RENDER_TEXT},
                                        {0}};

/* Text that a script can make itself, a line at a time. */
static const char *const markups[] = {".html", ".htm", ".xml", ".svg", ".yaml", ".yml", ".toml", 0};

static const char *const unwritable[] = {
    ".xlsx", ".xlsm", ".xlsb", ".xls",     ".ods",     ".docx",   ".pptx",   ".pdf",
    ".png",  ".jpg",  ".jpeg", ".gif",     ".webp",    ".avro",   ".orc",    ".npy",
    ".npz",  ".h5",   ".hdf5", ".sqlite",  ".sqlite3", ".duckdb", ".pkl",    ".zip",
    ".tar",  ".tgz",  ".7z",   ".pickle",  ".rar",     ".br",     ".snappy", ".lzo",
    ".lzma", ".sav",  ".dta",  ".msgpack", 0};

/* Takes it from the name, in any letter case. */
static bool take(struct slice *name, const char *ending) {
    size_t size = strlen(ending);
    bool ends_so = name->size >= size && !strncasecmp(name->data + name->size - size, ending, size);

    name->size -= ends_so ? size : 0;
    return ends_so;
}

/* Both give the first that the name ends with, or else the end of the table. */
static const struct ending *take_ending(struct slice *name, const struct ending *endings) {
    while (endings->text && !take(name, endings->text))
        endings++;
    return endings;
}

static const char *take_any(struct slice *name, const char *const *endings) {
    while (*endings && !take(name, *endings))
        endings++;
    return *endings;
}

static struct file_format format_named(struct slice name) {
    struct file_format file = {.compression = take_ending(&name, compressions)->meaning};
    const struct ending *format = take_ending(&name, formats);

    if (format->text)
        file.format = format->meaning;
    else if (take_any(&name, markups))
        file.format = RENDER_STRINGS;
    else
        file.refused = take_any(&name, unwritable);
    return file;
}

bool engine_can_write(const char *ending) {
    struct slice rest = slice_of(ending);

    take_ending(&rest, compressions);
    take_ending(&rest, formats);
    return *ending && !rest.size;
}

const char *engine_ending_of(const char *file_name) {
    struct slice rest = slice_of(file_name);

    take_ending(&rest, compressions);
    if (!take_ending(&rest, formats)->text && !take_any(&rest, markups))
        take_any(&rest, unwritable);
    return file_name + rest.size;
}

/* The script's own text stands in for the format that its name promises, but not for another. */
static struct file_format with_own_text(const struct version *version, struct file_format named,
                                        struct file_format wanted) {
    struct file_format own = {.format =
                                  version->text_form == TEXT_LINES ? RENDER_TEXT : RENDER_BYTES,
                              .compression = wanted.compression,
                              .has_own_text = true};

    if (wanted.format != named.format && wanted.format != RENDER_TEXT)
        return wanted;
    if (version->text_form != TEXT_FINISHED)
        return file_format_is_table(wanted) ? wanted : own;
    if (wanted.compression == named.compression)
        own.compression = RENDER_PLAIN;
    return named.compression && own.compression != RENDER_PLAIN ? wanted : own;
}

struct file_format file_format_of(const struct resolved_target *resolved, struct content content) {
    const struct version *version = resolved->version;
    struct file_format named = {0};

    if (resolved->is_dataset && version->target.kind == TARGET_SCRIPT &&
        !version->evaluation->on_terminal)
        named = format_named(target_script_name(version->target.name));

    struct file_format wanted = *content.ending ? format_named(slice_of(content.ending)) : named;
    if (!strcmp(content.ending, ENDING_FIELDS) && resolved->step && !version->lines)
        wanted.format = RENDER_FIELDS;
    if (!resolved->is_dataset || !resolved->step || !version->lines ||
        (wanted.refused && version->text_form == TEXT_LINES))
        return wanted;
    return with_own_text(version, named, wanted);
}

bool file_format_check(struct file_format file, struct error *error) {
    if (!file.refused)
        return true;

    error_format(error, EIO, "records cannot be written as %s. A name may end with", file.refused);
    for (const struct ending *format = formats; format->text; format++)
        error_append(error, " %s", format->text);
    error_append(error, ", and then with");
    for (const struct ending *compression = compressions; compression->text; compression++)
        error_append(error, " %s", compression->text);
    error_append(error, "\n  (or have the script write the file's bytes to sys.stdout.buffer; "
                        "a .png, .svg or .pdf may end with a matplotlib figure)");
    return false;
}
