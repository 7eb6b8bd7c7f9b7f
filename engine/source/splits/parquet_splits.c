#include "source/splits/parquet_splits.h"

#include <ctype.h>

#include "base/file.h"
#include "reader/parquet/parquet_footer.h"
#include "source/splits/table_formats.h"

enum {
    MOST_DIGITS = 18,

    /* Hashing a larger file would cost more than reading some of its columns does. */
    LARGEST_HASHED = 8 << 20,

    /* A byte of Parquet holds several of text, so its splits are smaller. */
    LARGEST_SPLIT = 12 << 20
};

/* Moves on to the next folder of a path that is named key=value. */
static bool next_pair(const char **path, struct slice *key, struct slice *value) {
    for (const char *slash; (slash = strchr(*path, '/'));) {
        const char *name = *path, *equals = memchr(name, '=', (size_t)(slash - name));

        *path = slash + 1;
        if (equals && equals > name) {
            *key = (struct slice){name, (size_t)(equals - name)};
            *value = (struct slice){equals + 1, (size_t)(slash - equals - 1)};
            return true;
        }
    }
    return false;
}

static bool is_null(struct slice value) {
    return slice_equal(value, slice_of("__HIVE_DEFAULT_PARTITION__"));
}

/* Only if the number gives the same text back: 01234 is a name. */
static bool is_integer(struct slice value) {
    size_t sign = value.data[0] == '-', digits = strspn(value.data + sign, "0123456789");

    return digits && digits <= MOST_DIGITS && sign + digits == value.size &&
           (value.data[sign] != '0' || value.size == 1);
}

static struct slice unescape(struct slice text, struct buffer *out) {
    out->size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *at = text.data + i;
        bool is_escape = *at == '%' && i + 2 < text.size && isxdigit((unsigned char)at[1]) &&
                         isxdigit((unsigned char)at[2]);
        char byte = is_escape ? (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;

        buffer_append_byte(out, byte ?: *at);
        i += byte ? 2 : 0;
    }
    return buffer_slice(out);
}

static void add_name(struct parquet_table *table, struct slice name, struct buffer *own) {
    wire_put_bytes(own, name);
    if (!map_get(&table->known, digest_of(name)))
        wire_put_bytes(&table->names, name);
    map_put(&table->known, digest_of(name), table);
}

/* Gives the digest of the file's own. */
static struct digest add_names(struct parquet_table *table, const struct parquet_schema *schema,
                               const char *path) {
    struct buffer own = {0}, name = {0};

    vector_each (field, &schema->fields)
        add_name(table, field->name, &own);
    for (struct slice key, value; next_pair(&path, &key, &value);) {
        add_name(table, unescape(key, &name), &own);
        if (!is_integer(value) && !is_null(value))
            map_put(&table->text_keys, digest_of(key), table);
    }

    struct digest digest = digest_of(buffer_slice(&own));
    buffer_release(&own);
    buffer_release(&name);
    return digest;
}

static void put_folders(const char *path, const struct parquet_table *table, struct buffer *out) {
    struct buffer text = {0};

    for (struct slice key, value; next_pair(&path, &key, &value);) {
        wire_put_bytes(out, unescape(key, &text));
        wire_put_number(out, is_null(value)                               ? FOLDER_NULL
                             : map_get(&table->text_keys, digest_of(key)) ? FOLDER_TEXT
                                                                          : FOLDER_INTEGER);
        wire_put_bytes(out, unescape(value, &text));
    }
    buffer_release(&text);
}

/* A split's key covers its own bytes alone, so those must hold all of its row groups. */
static bool are_in_order(const struct parquet_footer *footer, uint64_t size) {
    uint64_t end = 0;

    vector_each (group, &footer->groups) {
        if (group->rows && (group->begin < end || group->end <= group->begin))
            return false;
        end = group->rows ? group->end : end;
    }
    return end <= size;
}

static void divide(struct parquet_splits *splits, const struct parquet_footer *footer,
                   uint64_t split_size) {
    struct parquet_split split = {.groups = {.footer = footer->digest}};
    uint64_t rows = 0;

    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct row_group *group = &footer->groups.items[i];

        /* A group starts a new run if most of it lies beyond the size of this one. */
        if (group->rows && rows > split.groups.first_row &&
            group->begin / 2 + group->end / 2 - split.begin > split_size) {
            vector_push(&splits->all, split);
            split = (struct parquet_split){
                group->begin, {.footer = footer->digest, .first_group = i, .first_row = rows}};
        }
        split.groups.groups++;
        rows += group->rows;
    }
    vector_push(&splits->all, split);
}

/* One that is to be skipped has a split without a footer, whose reader tells what is wrong. */
static bool read_footer(struct parquet_footer *footer, const struct snapshot *file,
                        const struct source_options *options, struct error *error) {
    int fd = snapshot_open(file, error);
    bool good = fd >= 0 && parquet_footer_read(footer, fd, file->name, file->size, error);

    file_close(&fd);
    if (good || error->code != EDAMAGED)
        return good;

    parquet_footer_release(footer);
    *footer = (struct parquet_footer){0};
    error->code = EIO;
    error_append(error, ADVICE_ON_DAMAGE);
    return options->skip_damaged_files;
}

/* Whoever names one file of a table means that file. */
static bool is_named_alone(const struct snapshot *file, const char *path) {
    return !strcmp(path, file->name) || !strcmp(path, file->path.written);
}

bool parquet_splits_find(struct parquet_splits *splits, const struct snapshot *file,
                         struct parquet_table *table, struct error *error) {
    struct parquet_footer footer = {0};
    bool good = (is_named_alone(file, table->options->path) ||
                 table_format_check(file->path.real, &table->plain_folders, error)) &&
                read_footer(&footer, file, table->options, error);

    if (good && digest_known(footer.digest))
        splits->own_names = add_names(table, &footer.schema, file->name);
    if (good)
        divide(splits, &footer,
               are_in_order(&footer, file->size) ? MIN(table->split_size, LARGEST_SPLIT)
                                                 : UINT64_MAX);
    parquet_footer_release(&footer);
    return good;
}

void parquet_splits_finish(struct parquet_splits *splits, const struct snapshot *file,
                           const struct parquet_table *table) {
    if (!digest_equal(splits->own_names, digest_of(buffer_slice(&table->names))))
        buffer_append(&splits->names, table->names.data, table->names.size);
    put_folders(file->name, table, &splits->folders);

    vector_each (split, &splits->all) {
        split->groups.names = splits->names;
        split->groups.folders = splits->folders;
        split->groups.is_known_by_status = file->size > LARGEST_HASHED && !table->on_cluster;
    }
}

void parquet_splits_release(struct parquet_splits *splits) {
    vector_release(&splits->all);
    buffer_release(&splits->names);
    buffer_release(&splits->folders);
}

void parquet_table_release(struct parquet_table *table) {
    buffer_release(&table->names);
    map_release(&table->known, NULL);
    map_release(&table->text_keys, NULL);
    map_release(&table->plain_folders, NULL);
}
