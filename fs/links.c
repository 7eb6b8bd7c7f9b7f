#include "links.h"

#include "listing.h"
#include "names.h"

static const char *const folder_of_kind[] = {
    [TARGET_SCRIPT] = "",
    [TARGET_INPUT] = INPUTS_FOLDER "/",
    [TARGET_STEP] = SYSTEM_FOLDER "/" STEPS_FOLDER "/",
};

int link_describe(struct request *request, struct node *link, struct handle *handle,
                  enum inquiry inquiry, struct stat *attributes) {
    struct buffer path = {0};
    int code = link->type->follow(request, link, &path);

    (void)handle;
    (void)inquiry;
    attributes->st_size = (off_t)path.size;
    buffer_release(&path);
    return code;
}

static void climb_to_root(const struct node *link, struct buffer *path) {
    for (const struct node *folder = link->parent; folder->parent; folder = folder->parent)
        buffer_format(path, "../");
}

static int script_follow(struct request *request, struct node *link, struct buffer *path) {
    char *name = target_script(request->engine, link->target);
    if (!name)
        return ENOENT;

    climb_to_root(link, path);
    buffer_format(path, CTL_FOLDER "/%s" SCRIPT_SUFFIX, name);
    free(name);
    return 0;
}

const struct node_type script_link_type = {
    .mode = S_IFLNK | 0777,
    .describe = link_describe,
    .follow = script_follow,
};

static int find_relatives(struct request *request, const struct node *folder, struct links *links) {
    bool found = target_links(request->engine, folder->target, folder->detail.relation, links,
                              request_waiter(request), &request->error);

    return request_outcome(request, found);
}

static const struct target *relative_named(struct links *links, const char *name) {
    vector_each (link, &links->all)
        if (strcmp(link->name, name) == 0)
            return &link->target;
    return NULL;
}

static int relative_follow(struct request *request, struct node *link, struct buffer *path) {
    struct links links = {0};
    int code = find_relatives(request, link->parent, &links);
    const struct target *target = code ? NULL : relative_named(&links, link->name);

    if (target) {
        climb_to_root(link, path);
        buffer_format(path, "%s%s" DATASET_SUFFIX, folder_of_kind[target->kind], target->name);
    } else if (!code) {
        code = ENOENT;
    }
    links_release(&links);
    return code;
}

static const struct node_type relative_type = {
    .mode = S_IFLNK | 0777,
    .describe = link_describe,
    .follow = relative_follow,
};

/* Only the script knows the names, so a wrong one fails when it is examined or followed. */
static int relatives_lookup(struct request *request, struct node *folder, const char *name,
                            struct entry *entry) {
    entry_init(entry, request, folder, name, &relative_type);
    return 0;
}

static int relatives_list(struct request *request, struct node *folder, struct listing *listing) {
    struct links links = {0};
    int code = find_relatives(request, folder, &links);

    vector_each (link, &links.all)
        listing_add(listing, link->name, relative_type.mode);
    links_release(&links);
    return code;
}

const struct node_type relatives_type = {
    .mode = S_IFDIR | 0555,
    .lookup = relatives_lookup,
    .list = relatives_list,
};
