#include "source/listing/file_list.h"

#include <dirent.h>
#include <limits.h>

#include "base/map.h"
#include "source/listing/file_order.h"
#include "source/listing/glob_syntax.h"

struct search {
    const struct source_place *place;
    struct watchlist *watch;
    struct file_list *listing;
    struct path home;   /* the working folder */
    bool matched;       /* by the item in hand, if only an empty folder */
    struct map visited; /* by **: a folder and the pattern left, to its struct visit */
};

struct visit {
    bool finished;
};

/* How a path was reached, which decides what a folder or a failure means there. */
enum reach {
    REACH_NAMED,     /* spelt out */
    REACH_MATCHED,   /* by a wildcard */
    REACH_RECURSIVE, /* by a wildcard after **, which enters folders itself */
    REACH_CONTAINED  /* as an entry of a folder that was named or matched */
};

static bool walk(struct search *search, const struct path *folder, const char *pattern,
                 bool recursive, struct error *error);

static const char *name_of(const struct search *search, const struct path *path) {
    return path_shorten(path->written, search->place->folder);
}

static bool refuse(const struct search *search, const struct path *path, int failure,
                   struct error *error) {
    const char *name = name_of(search, path);

    switch (failure) {
    case PATH_HIDDEN:
        return error_set(error, EIO,
                         "cannot read %s: it leads into rddfs's own mount, ctl or cache folder; "
                         "to read another dataset, use sc.rdd(NAME)",
                         name);
    case PATH_DANGLING:
        return error_set(error, ENOENT,
                         "cannot read %s: it is a dangling link, since %s is missing", name,
                         path->real);
    case ELOOP:
        return error_set(error, EIO, "cannot read %s: its links form a loop", name);
    default:
        errno = failure;
        return error_system(error, "cannot read %s", name);
    }
}

static int find(struct search *search, const struct path *folder, const char *name,
                struct path *found) {
    int failure = path_find(folder, name, search->place->hidden, found);

    if ((failure == ENOENT || failure == PATH_DANGLING) && strlen(found->written) < PATH_MAX)
        watchlist_add_status(search->watch, found->written, NULL);
    return failure;
}

static int compare_entries(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

struct entries {
    struct dirent **items;
    int count;
};

static bool read_entries(struct search *search, const struct path *folder, struct entries *entries,
                         struct error *error) {
    watchlist_add_content(search->watch, folder->written);
    *entries = (struct entries){0};
    entries->count = scandir(folder->real, &entries->items, is_child, compare_entries);
    return entries->count >= 0 || refuse(search, folder, errno, error);
}

static void release_entries(struct entries *entries) {
    for (int i = 0; i < entries->count; i++)
        free(entries->items[i]);
    free(entries->items);
}

static bool may_be_folder(const struct dirent *entry) {
    return entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
}

static bool take_name(struct search *search, const struct path *folder, const char *name,
                      enum reach reach, struct error *error);

static bool take_matches(struct search *search, const struct path *folder, const char *pattern,
                         enum reach reach, struct error *error) {
    struct entries entries;
    bool good = read_entries(search, folder, &entries, error);

    for (int i = 0; good && i < entries.count; i++)
        if (glob_matches(pattern, entries.items[i]->d_name))
            good = take_name(search, folder, entries.items[i]->d_name, reach, error);
    release_entries(&entries);
    return good;
}

/* Adds a file, which it then owns, or the files of a folder. */
static bool take(struct search *search, struct path *path, enum reach reach, struct error *error) {
    const char *name = name_of(search, path);

    if (S_ISDIR(path->status.st_mode)) {
        if (reach == REACH_RECURSIVE)
            return true;
        if (reach == REACH_CONTAINED)
            return error_set(error, EIO,
                             "%s is a folder inside a folder; to read every file beneath, end the "
                             "path with /**",
                             name);
        search->matched = true;
        if (search->listing->enters_folders)
            return walk(search, path, "**", false, error);
        return take_matches(search, path, "*", REACH_CONTAINED, error);
    }

    watchlist_add_status(search->watch, path->written, &path->status);
    if (!S_ISREG(path->status.st_mode))
        return error_set(error, EIO,
                         "cannot read %s: it is a FIFO, socket or device, and an input must be a "
                         "regular file; save its contents to one first",
                         name);

    search->matched = true;
    vector_push(&search->listing->files, *path);
    *path = (struct path){0};
    return true;
}

static bool is_passed_over(const struct search *search, int failure, enum reach reach) {
    if (failure == PATH_DANGLING)
        return reach != REACH_NAMED || search->place->is_streamed;
    return failure == ENOENT || (failure == PATH_HIDDEN && reach != REACH_NAMED);
}

static bool take_name(struct search *search, const struct path *folder, const char *name,
                      enum reach reach, struct error *error) {
    struct path path;
    int failure = find(search, folder, name, &path);
    bool good =
        failure ? is_passed_over(search, failure, reach) || refuse(search, &path, failure, error)
                : take(search, &path, reach, error);

    if (good && failure == PATH_DANGLING)
        vector_push(&search->listing->dangling.all, string_copy(name_of(search, &path)));
    path_release(&path);
    return good;
}

/* Goes on with the pattern inside `name`, if that is a folder. */
static bool enter(struct search *search, const struct path *folder, const char *name,
                  enum reach reach, const char *pattern, struct error *error) {
    struct path path;
    int failure = find(search, folder, name, &path);
    bool good = true;

    if (failure)
        good = is_passed_over(search, failure, reach) || refuse(search, &path, failure, error);
    else if (S_ISDIR(path.status.st_mode))
        good = walk(search, &path, pattern, reach == REACH_RECURSIVE, error);

    path_release(&path);
    return good;
}

static bool enter_matches(struct search *search, const struct path *folder, const char *wildcard,
                          enum reach reach, const char *pattern, struct error *error) {
    struct entries entries;
    bool good = read_entries(search, folder, &entries, error);

    for (int i = 0; good && i < entries.count; i++)
        if (may_be_folder(entries.items[i]) && glob_matches(wildcard, entries.items[i]->d_name))
            good = enter(search, folder, entries.items[i]->d_name, reach, pattern, error);
    release_entries(&entries);
    return good;
}

/* For a pattern that starts with **. A folder that several links lead to is searched once. */
static bool walk_tree(struct search *search, const struct path *folder, const char *pattern,
                      struct error *error) {
    struct digest key = digest_join_text(map_key_text(folder->real), pattern);
    struct visit *visit = map_get(&search->visited, key);

    if (visit)
        return visit->finished || refuse(search, folder, ELOOP, error);
    visit = NEW(struct visit);
    map_put(&search->visited, key, visit);

    /* Both "**" and "**.log" keep one star for the names here. */
    const char *rest = pattern + strspn(pattern, "*");
    if (rest[0] != '/' || !rest[strspn(rest, "/")])
        rest--;

    visit->finished = walk(search, folder, rest, true, error) &&
                      enter_matches(search, folder, "*", REACH_RECURSIVE, pattern, error);
    return visit->finished;
}

static bool exists(struct search *search, const struct path *folder, const char *name) {
    struct path path;
    int failure = path_find(folder, name, search->place->hidden, &path);

    path_release(&path);
    return failure != ENOENT;
}

static bool walk(struct search *search, const struct path *folder, const char *pattern,
                 bool recursive, struct error *error) {
    pattern += strspn(pattern, "/");
    if (pattern[0] == '*' && pattern[1] == '*')
        return walk_tree(search, folder, pattern, error);

    char *name = slice_copy((struct slice){pattern, strcspn(pattern, "/")});
    const char *rest = pattern + strlen(name);
    bool last = !rest[strspn(rest, "/")];
    bool literal = !glob_has_wildcard(name) || exists(search, folder, name);
    enum reach reach = recursive ? REACH_RECURSIVE : REACH_MATCHED;
    bool good;

    if (literal && last)
        good = take_name(search, folder, name, REACH_NAMED, error);
    else if (literal)
        good = enter(search, folder, name, REACH_NAMED, rest, error);
    else if (last)
        good = take_matches(search, folder, name, reach, error);
    else
        good = enter_matches(search, folder, name, REACH_MATCHED, rest, error);
    free(name);
    return good;
}

static bool take_glob(struct search *search, const char *glob, struct error *error) {
    struct patterns patterns = {0};
    bool good = glob_expand(glob, &patterns, error);

    for (size_t i = 0; good && i < patterns.texts.count; i++) {
        const char *pattern = patterns.texts.items[i];

        if (pattern[0])
            good = enter(search, &search->home, pattern[0] == '/' ? "/" : ".", REACH_NAMED, pattern,
                         error);
    }
    patterns_release(&patterns);
    return good;
}

/* A missing log may come and be rotated between two looks, which shows only in its folder. */
static void watch_folder_of(struct search *search, const char *path) {
    char *folder = string_format("%s/%.*s.", path[0] == '/' ? "" : search->place->folder,
                                 (int)(basename(path) - path), path);
    char *real = realpath(folder, NULL);
    struct stat status;

    if (real && stat(real, &status) == 0)
        watchlist_add_status(search->watch, real, &status);
    free(real);
    free(folder);
}

static bool take_item(struct search *search, const char *item, struct error *error) {
    const char *path = glob_local_path(item);
    size_t first = search->listing->files.count;

    if (!path)
        return error_set(error, EIO,
                         "cannot read %s: the built-in engine reads only local files; give "
                         "--master with a Spark cluster to read this URL",
                         item);
    if (!path[0])
        return error_set(error, EIO, "an input's path is empty, or has a comma too many");

    search->matched = false;
    if (!take_name(search, &search->home, path, REACH_NAMED, error) ||
        (!search->matched && !take_glob(search, path, error)))
        return false;

    if (!search->matched && !search->place->is_streamed) {
        bool glob = glob_has_wildcard(path) || strchr(path, '{');

        error_format(error, ENOENT, glob ? "no file matches %s" : "no such file or folder: %s",
                     path);
        if (path[0] != '/')
            error_append(error, " (paths start from %s)", search->place->folder);
        return false;
    }
    if (!search->matched)
        watch_folder_of(search, path);
    if (search->listing->files.count > first)
        search->listing->files.count =
            first + file_order_arrange(search->listing->files.items + first,
                                       search->listing->files.count - first);
    return true;
}

static bool prefix_exists(struct search *search, const char *list, size_t size) {
    char *prefix = slice_copy((struct slice){list, size});
    const char *path = glob_local_path(prefix);
    bool found = path && exists(search, &search->home, path);

    free(prefix);
    return found;
}

/* Where the first item ends. A comma that is part of an existing name does not end it. */
static size_t measure_item(struct search *search, const char *list) {
    size_t size = glob_item_size(list);

    while (list[size]) {
        size_t next_comma = size + 1 + glob_item_size(list + size + 1);
        size_t name_end = size;

        while (list[name_end] && list[name_end] != '/' && name_end - size <= NAME_MAX)
            name_end++;

        if (prefix_exists(search, list, name_end))
            size = name_end + glob_item_size(list + name_end);
        else if (next_comma < name_end && prefix_exists(search, list, next_comma))
            size = next_comma;
        else
            break;
    }
    return size;
}

static bool take_list(struct search *search, const char *list, struct error *error) {
    for (;;) {
        size_t size = measure_item(search, list);
        char *item = slice_copy((struct slice){list, size});
        bool good = take_item(search, item, error);

        free(item);
        map_release(&search->visited, free);
        if (!good || !list[size])
            return good;
        list += size + 1;
    }
}

bool file_list_make(struct file_list *listing, const char *text, const struct source_place *place,
                    struct watchlist *watch, struct error *error) {
    struct search search = {.place = place, .watch = watch, .listing = listing};
    int failure = path_find(NULL, place->folder, NULL, &search.home);
    bool good =
        failure ? refuse(&search, &search.home, failure, error) : take_list(&search, text, error);

    path_release(&search.home);
    return good;
}

void file_list_release(struct file_list *listing) {
    vector_each (file, &listing->files)
        path_release(file);
    vector_release(&listing->files);
    vector_each (name, &listing->dangling.all)
        free(*name);
    vector_release(&listing->dangling.all);
}
