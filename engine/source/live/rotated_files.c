#include "source/live/rotated_files.h"

#include <fcntl.h>

#include "reader/bytes/compression.h"
#include "source/listing/path.h"

static bool has_plain_form(DIR *folder, const char *name) {
    if (!compression_claimed(name))
        return false;

    char *plain = slice_copy((struct slice){name, (size_t)(strrchr(name, '.') - name)});
    struct stat status;
    bool exists = fstatat(dirfd(folder), plain, &status, AT_SYMLINK_NOFOLLOW) == 0;

    free(plain);
    return exists;
}

static bool examine(DIR *folder, const char *name, struct rotated_file *file) {
    struct statx more;

    if (fstatat(dirfd(folder), name, &file->status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(file->status.st_mode))
        return false;

    file->born = file->status.st_ctim;
    if (statx(dirfd(folder), name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &more) == 0 &&
        (more.stx_mask & STATX_BTIME))
        file->born = (struct timespec){more.stx_btime.tv_sec, more.stx_btime.tv_nsec};
    return true;
}

static int compare_newest_first(const void *first, const void *second) {
    const struct rotated_file *a = first, *b = second;

    return rotated_name_compare(b->name, b->path, a->name, a->path);
}

struct rotated_files rotated_files_list(const char *folder, const char *log) {
    struct rotated_files files = {0};
    DIR *stream = opendir(folder);

    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        char own_log[NAME_MAX + 1];
        struct rotated_file file = {.name = rotated_name_parse(entry->d_name, own_log)};

        if (file.name.rotation == ROTATION_NONE || strcmp(own_log, log) != 0 ||
            entry->d_type == DT_DIR || has_plain_form(stream, entry->d_name) ||
            !examine(stream, entry->d_name, &file))
            continue;
        file.path = string_format("%s%s", folder, entry->d_name);
        vector_push(&files.all, file);
    }
    if (stream)
        closedir(stream);
    if (files.all.count)
        qsort(files.all.items, files.all.count, sizeof *files.all.items, compare_newest_first);
    return files;
}

void rotated_files_release(struct rotated_files *files) {
    vector_each (file, &files->all)
        free(file->path);
    vector_release(&files->all);
}

void rotated_files_list_folders(const char *folder, struct paths *folders) {
    DIR *stream = opendir(folder);

    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        if (path_is_subfolder(stream, entry))
            vector_push(&folders->all, string_format("%s%s/", folder, entry->d_name));
    if (stream)
        closedir(stream);
}
