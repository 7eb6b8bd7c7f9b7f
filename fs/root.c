#include "root.h"

#include "computed.h"
#include "ctl.h"
#include "dataset.h"
#include "inputs.h"
#include "listing.h"
#include "names.h"
#include "reports.h"
#include "static_folder.h"

/* NAME.rdd, if there is a target of this kind called NAME. */
static int look_up_dataset(struct request *request, struct node *folder, const char *name,
                           enum target_kind kind, struct entry *entry) {
    char *stem = name_without(name, DATASET_SUFFIX);
    bool exists = stem && target_exists(request->engine, (struct target){kind, stem});

    if (exists)
        node_set_target(entry_init(entry, request, folder, name, &dataset_type), kind, stem);
    free(stem);
    return exists ? 0 : ENOENT;
}

static int steps_lookup(struct request *request, struct node *folder, const char *name,
                        struct entry *entry) {
    return look_up_dataset(request, folder, name, TARGET_STEP, entry);
}

static const struct node_type steps_type = {.mode = S_IFDIR | 0555, .lookup = steps_lookup};

static const struct static_entry system_entries[] = {
    {.name = "error", .type = &last_error_type}, {.name = "jobs", .type = &jobs_type},
    {.name = "options", .type = &options_type},  {.name = "stats", .type = &stats_type},
    {.name = STEPS_FOLDER, .type = &steps_type}, {0},
};

static int system_lookup(struct request *request, struct node *folder, const char *name,
                         struct entry *entry) {
    return static_folder_lookup(system_entries, request, folder, name, entry);
}

static int system_list(struct request *request, struct node *folder, struct listing *listing) {
    (void)request;
    (void)folder;
    static_folder_list(system_entries, listing);
    return 0;
}

static const struct node_type system_type = {
    .mode = S_IFDIR | 0555,
    .lookup = system_lookup,
    .list = system_list,
};

static const struct static_entry root_entries[] = {
    {.name = CTL_FOLDER, .type = &ctl_type},
    {.name = INPUTS_FOLDER, .type = &inputs_type},
    {.name = SYSTEM_FOLDER, .type = &system_type},
    {0},
};

static bool is_script(struct engine *engine, const char *name) {
    return engine_name_defines(name) && target_exists(engine, (struct target){TARGET_SCRIPT, name});
}

static int root_lookup(struct request *request, struct node *root, const char *name,
                       struct entry *entry) {
    /* Every path into the mount starts here. */
    int code = request_admit(request);
    if (code)
        return code;

    if (static_folder_lookup(root_entries, request, root, name, entry) == 0)
        return 0;
    if (!is_script(request->engine, name))
        return look_up_dataset(request, root, name, TARGET_SCRIPT, entry);

    struct node *file = entry_init(entry, request, root, name, &computed_type);
    node_set_target(file, TARGET_SCRIPT, name);
    file->detail.content = (struct content){.kind = CONTENT_DATA};
    return 0;
}

struct scan {
    struct engine *engine;
    struct listing *listing;
};

static void list_script(void *context, const struct dirent *real) {
    const struct scan *scan = context;
    char *name = engine_name_of_script(real->d_name);
    char *file = name && is_script(scan->engine, name)
                     ? target_script(scan->engine, (struct target){TARGET_SCRIPT, name})
                     : NULL;

    /* A name that two files define is listed once. */
    if (file && !strcmp(file, real->d_name)) {
        listing_add(scan->listing, name, computed_type.mode);
        dataset_list_folder_of(scan->listing, name);
    }
    free(file);
    free(name);
}

static int root_list(struct request *request, struct node *root, struct listing *listing) {
    struct scan scan = {request->engine, listing};

    (void)root;
    static_folder_list(root_entries, listing);
    return listing_scan(request->mount->settings->engine.ctl, list_script, &scan);
}

/* The root changes when ctl/ does. */
static int root_describe(struct request *request, struct node *root, struct handle *handle,
                         enum inquiry inquiry, struct stat *attributes) {
    struct stat ctl;

    (void)root;
    (void)handle;
    (void)inquiry;
    if (stat(request->mount->settings->engine.ctl, &ctl) == 0)
        attributes_set_time(attributes, ctl.st_mtim);
    return 0;
}

const struct node_type root_type = {
    .mode = S_IFDIR | 0555,
    .describe = root_describe,
    .lookup = root_lookup,
    .list = root_list,
};
