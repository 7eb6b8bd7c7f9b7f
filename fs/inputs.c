#include "inputs.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sysmacros.h>

#include "dataset.h"
#include "links.h"
#include "listing.h"
#include "names.h"

enum input_kind {
    INPUT_ABSENT,
    INPUT_FOLDER,
    INPUT_FILE,
    INPUT_OTHER /* a FIFO, a dangling link or the like: it has a link, and no dataset */
};

/* A folder of SOURCE while we look into it. */
struct visit {
    struct request *request;
    struct node *folder;
    char path[PATH_MAX]; /* canonical, and empty for / */
    struct listing *listing;
};

static char *source_path(const struct request *request, const struct node *node) {
    return nodes_path(request->mount->nodes, node, request->mount->settings->engine.source);
}

static int visit_begin(struct visit *visit, struct request *request, struct node *folder) {
    char *path = source_path(request, folder);
    int code = realpath(path, visit->path) ? 0 : errno;

    if (!code && strcmp(visit->path, "/") == 0)
        visit->path[0] = '\0';
    visit->request = request;
    visit->folder = folder;
    free(path);
    return code;
}

static bool is_left_out(const struct visit *visit, const char *path) {
    const struct engine_options *options = &visit->request->mount->settings->engine;

    return strcmp(path, options->mountpoint) == 0 || strcmp(path, options->cache_dir) == 0 ||
           strcmp(path, options->ctl) == 0;
}

static bool leads_back(const struct visit *visit, const char *path, const struct stat *real) {
    if (path_is_within(visit->request->mount->settings->engine.source, path))
        return true;
    for (const struct node *node = visit->folder; node; node = node->parent)
        if (digest_equal(node->origin, node_origin_of(real)))
            return true;
    return false;
}

static enum input_kind kind_of(mode_t mode) {
    if (S_ISDIR(mode))
        return INPUT_FOLDER;
    return S_ISREG(mode) ? INPUT_FILE : INPUT_OTHER;
}

static enum input_kind examine_link(const struct visit *visit, const char *link,
                                    struct stat *real) {
    char path[PATH_MAX];

    if (!realpath(link, path))
        return INPUT_OTHER;
    if (is_left_out(visit, path))
        return INPUT_ABSENT;
    if (stat(path, real) < 0 || leads_back(visit, path, real))
        return INPUT_OTHER;
    return kind_of(real->st_mode);
}

/* lstat() of a network filesystem's mountpoint would ask its server, and stall the whole folder. */
static bool identify(const char *path, struct stat *real) {
    struct statx found;

    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
              STATX_MODE | STATX_TYPE | STATX_INO, &found) != 0)
        return false;
    *real = (struct stat){.st_mode = found.stx_mode,
                          .st_ino = found.stx_ino,
                          .st_dev = makedev(found.stx_dev_major, found.stx_dev_minor)};
    return true;
}

/* A known `type` saves a listing the stat; `real` then holds no more than that. */
static enum input_kind examine(const struct visit *visit, const char *name, unsigned char type,
                               struct stat *real) {
    char *path = string_format("%s/%s", visit->path, name);
    enum input_kind kind = INPUT_ABSENT;

    real->st_mode = DTTOIF(type);
    if (!is_left_out(visit, path) && (type != DT_UNKNOWN || identify(path, real)))
        kind = S_ISLNK(real->st_mode) ? examine_link(visit, path, real) : kind_of(real->st_mode);
    free(path);
    return kind;
}

/* Whether this is the name of a file's dataset folder. If so, `real` describes the file. */
static bool names_dataset(const struct visit *visit, const char *name, struct stat *real) {
    char *stem = name_without(name, DATASET_SUFFIX);
    bool found = stem && examine(visit, stem, DT_UNKNOWN, real) == INPUT_FILE;

    free(stem);
    return found;
}

/* Absolute, since the file lies outside the mount. */
static int input_follow(struct request *request, struct node *link, struct buffer *path) {
    char *real = source_path(request, link);

    buffer_format(path, "%s", real);
    free(real);
    return 0;
}

static const struct node_type input_link_type = {
    .mode = S_IFLNK | 0777,
    .describe = link_describe,
    .follow = input_follow,
};

static void make_dataset(const struct visit *visit, const char *name, struct entry *entry) {
    struct node *node = entry_init(entry, visit->request, visit->folder, name, &dataset_type);
    char *path = nodes_path(visit->request->mount->nodes, node, "");
    char *file = name_without(path + strlen("/"), DATASET_SUFFIX);

    node_set_target(node, TARGET_INPUT, file);
    free(file);
    free(path);
}

static int inputs_lookup(struct request *request, struct node *folder, const char *name,
                         struct entry *entry) {
    struct visit visit;
    struct stat real;

    int code = visit_begin(&visit, request, folder);
    if (code)
        return code;

    bool is_dataset = names_dataset(&visit, name, &real);
    enum input_kind kind = is_dataset ? INPUT_FOLDER : examine(&visit, name, DT_UNKNOWN, &real);
    if (kind == INPUT_ABSENT)
        return ENOENT;
    if (kind == INPUT_FOLDER && !request_may_read(request, real.st_mode))
        return EACCES;

    if (is_dataset)
        make_dataset(&visit, name, entry);
    else if (kind == INPUT_FOLDER)
        entry_init(entry, request, folder, name, &inputs_type)->origin = node_origin_of(&real);
    else
        entry_init(entry, request, folder, name, &input_link_type);
    return 0;
}

static void list_input(void *context, const struct dirent *found) {
    const struct visit *visit = context;
    struct stat real;
    enum input_kind kind = examine(visit, found->d_name, found->d_type, &real);

    if (kind != INPUT_ABSENT && !names_dataset(visit, found->d_name, &real))
        listing_add(visit->listing, found->d_name, kind == INPUT_FOLDER ? S_IFDIR : S_IFLNK);
    if (kind == INPUT_FILE)
        dataset_list_folder_of(visit->listing, found->d_name);
}

static int inputs_list(struct request *request, struct node *folder, struct listing *listing) {
    struct visit visit = {.listing = listing};
    int code = visit_begin(&visit, request, folder);

    return code ? code : listing_scan(*visit.path ? visit.path : "/", list_input, &visit);
}

static int inputs_describe(struct request *request, struct node *folder, struct handle *handle,
                           enum inquiry inquiry, struct stat *attributes) {
    char *path = source_path(request, folder);
    struct stat real;
    int code = stat(path, &real) == 0 ? 0 : errno;

    (void)handle;
    (void)inquiry;
    if (!code)
        attributes_set_time(attributes, real.st_mtim);
    free(path);
    return code;
}

const struct node_type inputs_type = {
    .mode = S_IFDIR | 0555,
    .describe = inputs_describe,
    .lookup = inputs_lookup,
    .list = inputs_list,
};
