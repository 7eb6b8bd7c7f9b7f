#include "source/splits/table_formats.h"

#include <glob.h>
#include <stdlib.h>

#include "base/buffer.h"

static const struct table_format {
    const char *name;
    const char *data; /* what the path of a data file goes on with, from the table's folder */
    const char *mark; /* a pattern for something in that folder */
    const char *reader;
} formats[] = {
    {"a Delta Lake", "/", "_delta_log", "a DuckDB query in NAME.rdd.sql, from delta_scan(FOLDER)"},
    {"an Iceberg", "/data/", "metadata/*.metadata.json*",
     "a DuckDB query in NAME.rdd.sql, from iceberg_scan(FOLDER)"},
    {"a Hudi", "/", ".hoodie", "the package hudi, whose result a script can end with"},
    {"a Paimon", "/", "snapshot/snapshot-[0-9]*",
     "the package pypaimon, whose result a script can end with"},
};

static bool has_mark(struct slice folder, const char *mark) {
    struct buffer pattern = {0};
    glob_t found;

    for (size_t i = 0; i < folder.size; i++) {
        if (strchr("*?[\\", folder.data[i]))
            buffer_append_byte(&pattern, '\\');
        buffer_append_byte(&pattern, folder.data[i]);
    }
    buffer_format(&pattern, "/%s", mark);

    bool has = glob(buffer_string(&pattern), GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    buffer_release(&pattern);
    return has;
}

static bool check_folder(struct slice folder, struct error *error) {
    for (const struct table_format *format = formats; format < formats + COUNT_OF(formats);
         format++)
        if (slice_starts_with(slice_of(folder.data + folder.size), slice_of(format->data)) &&
            has_mark(folder, format->mark))
            return error_set(error, EIO,
                             "%.*s is %s table, whose files also hold rows that have been deleted "
                             "or replaced. Read it with %s",
                             (int)folder.size, folder.data, format->name, format->reader);
    return true;
}

bool table_format_check(const char *real_path, struct map *plain, struct error *error) {
    const char *name = strrchr(real_path, '/') + 1;

    if (slice_starts_with(slice_of(name), slice_of("ducklake-")))
        return error_set(error, EIO,
                         "%s is of a DuckLake table, whose files also hold rows that have been "
                         "deleted or replaced. Read it with a DuckDB query in NAME.rdd.sql that "
                         "attaches its catalog",
                         real_path);

    /* From the file's own folder upwards. Each is remembered with the next step down. */
    for (const char *below = name - 1, *end = below; end;
         below = end, end = memrchr(real_path, '/', (size_t)(end - real_path))) {
        struct digest key = digest_join_number(
            digest_of((struct slice){real_path, (size_t)(below - real_path)}), below == end);

        if (map_get(plain, key))
            break;
        if (!check_folder((struct slice){real_path, (size_t)(end - real_path)}, error))
            return false;
        map_put(plain, key, plain);
    }
    return true;
}
