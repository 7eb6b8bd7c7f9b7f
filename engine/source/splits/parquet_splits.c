#include "source/splits/parquet_splits.h"

#include "base/file.h"
#include "reader/parquet/parquet_footer.h"

enum {
    MOST_DIGITS = 18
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

static bool is_integer(struct slice value) {
    size_t sign = value.data[0] == '-', digits = strspn(value.data + sign, "0123456789");

    return digits && digits <= MOST_DIGITS && sign + digits == value.size;
}

void text_keys_add(struct text_keys *keys, const char *name) {
    for (struct slice key, value; next_pair(&name, &key, &value);)
        if (!is_integer(value) && !is_null(value))
            map_put(&keys->all, digest_of(key), keys);
}

void text_keys_release(struct text_keys *keys) {
    map_release(&keys->all, NULL);
}

static void put_folders(const char *name, const struct text_keys *keys, struct buffer *out) {
    for (struct slice key, value; next_pair(&name, &key, &value);) {
        wire_put_bytes(out, key);
        wire_put_bytes(out, value);
        wire_put_number(out, !map_get(&keys->all, digest_of(key)));
    }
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
    struct parquet_split split = {.groups = {.footer = footer->digest, .folders = splits->folders}};
    uint64_t rows = 0;

    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct row_group *group = &footer->groups.items[i];

        /* A group starts a new run if most of it lies beyond the size of this one. */
        if (group->rows && rows > split.groups.first_row &&
            group->begin / 2 + group->end / 2 - split.begin > split_size) {
            vector_push(&splits->all, split);
            split =
                (struct parquet_split){group->begin, {footer->digest, i, 0, rows, splits->folders}};
        }
        split.groups.groups++;
        rows += group->rows;
    }
    vector_push(&splits->all, split);
}

bool parquet_splits_find(struct parquet_splits *splits, const struct snapshot *file,
                         uint64_t split_size, const struct text_keys *keys, struct error *error) {
    struct parquet_footer footer = {0};
    int fd = snapshot_open(file, error);
    bool good = fd >= 0 && parquet_footer_read(&footer, fd, file->name, file->size, error);

    if (good) {
        put_folders(file->name, keys, &splits->folders);
        divide(splits, &footer, are_in_order(&footer, file->size) ? split_size : UINT64_MAX);
    }
    parquet_footer_release(&footer);
    file_close(&fd);
    return good;
}

void parquet_splits_release(struct parquet_splits *splits) {
    vector_release(&splits->all);
    buffer_release(&splits->folders);
}
