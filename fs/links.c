#include "links.h"

#include "arguments.h"
#include "listing.h"
#include "names.h"

static const char *const folder_of_kind[] = {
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
    buffer_format(path, CTL_FOLDER "/%s", name);
    free(name);
    return 0;
}

const struct node_type script_link_type = {
    .mode = S_IFLNK | 0777,
    .describe = link_describe,
    .follow = script_follow,
};

static int compare_names(const void *first, const void *second) {
    return strcmp(((const struct link *)first)->name, ((const struct link *)second)->name);
}

/* Gives them sorted by name. */
static int find_relatives(struct request *request, const struct node *folder, struct links *links) {
    if (!target_links(request->engine, folder->target, folder->detail.relation, links,
                      request_waiter(request), &request->error))
        return request->error.code;
    if (links->all.count)
        qsort(links->all.items, links->all.count, sizeof(struct link), compare_names);
    return 0;
}

static int follow_among(const struct links *links, const struct node *node, struct buffer *path) {
    const struct link wanted = {.name = node->name};
    const struct link *found = NULL;

    if (links->all.count)
        found = bsearch(&wanted, links->all.items, links->all.count, sizeof wanted, compare_names);
    if (!found)
        return ENOENT;

    climb_to_root(node, path);
    if (found->target.kind == TARGET_SCRIPT)
        arguments_append_path(found->target.name, path);
    else
        buffer_format(path, "%s%s", folder_of_kind[found->target.kind], found->target.name);
    buffer_format(path, DATASET_SUFFIX);
    return 0;
}

static int relative_follow(struct request *request, struct node *link, struct buffer *path) {
    struct handle *memo = listing_recall(request, link->parent);
    struct links fresh = {0};
    int code = memo ? 0 : find_relatives(request, link->parent, &fresh);

    if (!code)
        code = follow_among(memo ? &memo->links : &fresh, link, path);
    links_release(&fresh);
    nodes_close_handle(request->mount->nodes, memo);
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
    struct handle *memo = listing_memo(listing);
    struct links unkept = {0};
    struct links *links = memo ? &memo->links : &unkept;
    int code = find_relatives(request, folder, links);

    vector_each (link, &links->all)
        listing_add(listing, link->name, relative_type.mode);
    links_release(&unkept);
    return code;
}

const struct node_type relatives_type = {
    .mode = S_IFDIR | 0555,
    .lookup = relatives_lookup,
    .list = relatives_list,
};
