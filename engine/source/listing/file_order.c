#include "source/listing/file_order.h"

#include <stdlib.h>

#include "base/map.h"
#include "source/listing/rotated_name.h"

struct entry {
    struct path file;
    char *log; /* the path of the log that it was rotated from, or its own */
    struct rotated_name name;
};

static bool is_link(const struct path *file) {
    return strcmp(basename(file->written), basename(file->real)) != 0;
}

/* Some network filesystems give many files one number, so that counts only for hard links. */
static struct digest identity_of(const struct path *file) {
    return file->status.st_nlink > 1 ? (struct digest){file->status.st_ino, file->status.st_dev}
                                     : map_key_text(file->real);
}

static bool exists(const char *path) {
    struct stat status;

    return lstat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* The path that `log` has in the file's folder, or with `above` in the one that holds that. */
static char *path_of_log(const char *file, const char *log, bool above) {
    size_t size = (size_t)(basename(file) - file);

    if (above && size > 1)
        size = (size_t)((const char *)memrchr(file, '/', size - 1) + 1 - file);
    return string_format("%.*s%s", (int)size, file, log);
}

static bool ends_as_log(const char *name) {
    size_t size = strlen(name), ending = strlen("log");

    return size >= ending && strcmp(name + size - ending, "log") == 0;
}

/* `part.1` and `part.2` are no rotation unless there is a `part`. NULL if there is no such sign. */
static char *find_log(const struct entry *entry, const char *log, const struct map *listed) {
    char *beside = path_of_log(entry->file.written, log, false);
    char *above = path_of_log(entry->file.written, log, true);
    bool is_beside = map_get(listed, map_key_text(beside)) || exists(beside);

    if (!is_beside && map_get(listed, map_key_text(above))) {
        free(beside);
        return above;
    }
    free(above);
    if (is_beside || (ends_as_log(log) && !entry->name.keeps_ending))
        return beside;
    free(beside);
    return NULL;
}

static struct entry describe(const struct path *file, const struct map *listed) {
    char log[NAME_MAX + 1];
    struct entry entry = {*file, NULL, rotated_name_parse(basename(file->written), log)};

    if (entry.name.rotation != ROTATION_NONE)
        entry.log = find_log(&entry, log, listed);
    if (!entry.log)
        entry = (struct entry){*file, string_copy(file->written), {.rotation = ROTATION_NONE}};
    return entry;
}

static int compare_entries(const void *first, const void *second) {
    const struct entry *a = first, *b = second;

    return strcmp(a->log, b->log)
               ?: rotated_name_compare(a->name, basename(a->file.written), b->name,
                                       basename(b->file.written))
                      ?: strcmp(a->file.written, b->file.written);
}

/* Of a file's names, the one to keep is the first that is no link, or else the first. */
static size_t drop_repeats(struct path *files, size_t count) {
    struct map chosen = {0};
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        const struct path *other = map_get(&chosen, identity_of(&files[i]));

        if (!other || (is_link(other) && !is_link(&files[i])))
            map_put(&chosen, identity_of(&files[i]), &files[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (map_get(&chosen, identity_of(&files[i])) == &files[i])
            files[kept++] = files[i];
        else
            path_release(&files[i]);
    }
    map_release(&chosen, NULL);
    return kept;
}

size_t file_order_arrange(struct path *files, size_t count) {
    if (count < 2)
        return count;

    struct entry *entries = memory_new(count, sizeof *entries);
    struct map listed = {0};

    for (size_t i = 0; i < count; i++)
        map_put(&listed, map_key_text(files[i].written), &files[i]);
    for (size_t i = 0; i < count; i++)
        entries[i] = describe(&files[i], &listed);
    qsort(entries, count, sizeof *entries, compare_entries);

    for (size_t i = 0; i < count; i++) {
        files[i] = entries[i].file;
        free(entries[i].log);
    }
    map_release(&listed, NULL);
    free(entries);
    return drop_repeats(files, count);
}
