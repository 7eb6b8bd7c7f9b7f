#include "follow.h"

#include "notices.h"

static int follow_open(struct request *request, struct handle *handle, int flags) {
    const struct node *node = handle->node;

    (void)flags;
    handle->follower = follower_open(request->engine, node->target, node->detail.content, 0,
                                     request_waiter(request), &request->error);
    return request_outcome(request, handle->follower != NULL);
}

/* It has no size, as a pipe has none. A streamer is spared the 0, which it might believe. */
static int follow_describe(struct request *request, struct node *node, struct handle *handle,
                           enum inquiry inquiry, struct stat *attributes) {
    uint64_t shown;

    (void)node;
    (void)handle;
    if (size_policy_allows_unknown(&request->mount->settings->sizes, request->caller, inquiry,
                                   &shown))
        attributes_set_size(attributes, shown);
    return 0;
}

static int follow_read(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                       bool partial, struct held_bytes *chunk) {
    /* The page cache would take a short read for the end. */
    if (!partial)
        return EINVAL;

    /* The wait may be endless, so Ctrl-Z and a program's own alarm must end it too. */
    request->wait.for_any_signal = true;
    return request_outcome(request, follower_read(handle->follower, offset, size, true, chunk,
                                                  request_waiter(request), &request->error));
}

const struct node_type follow_type = {
    .mode = S_IFREG | 0444,
    .generated = true,
    .describe = follow_describe,
    .open = follow_open,
    .read = follow_read,
};

/* Every few seconds tail -F opens the file again, only to see that it is the same one. */
static int tailed_open(struct request *request, struct handle *handle, int flags) {
    const struct node *node = handle->node;

    (void)flags;
    handle->follower = follower_open(request->engine, node->target, node->detail.content,
                                     request->caller, request_waiter(request), &request->error);
    return request_outcome(request, handle->follower != NULL);
}

static int tailed_describe(struct request *request, struct node *node, struct handle *handle,
                           enum inquiry inquiry, struct stat *attributes) {
    struct content_status status;

    (void)node;
    if (inquiry == INQUIRY_ACCESS)
        return 0;
    if (!follower_poll(handle->follower, &status, request_waiter(request), &request->error))
        return request->error.code;

    notices_watch(request->mount, handle);
    attributes_set_size(attributes, status.size);
    attributes_set_time(attributes, status.modified);
    return 0;
}

bool tailed_describe_by_name(struct request *request, struct node *node, enum inquiry inquiry,
                             struct stat *attributes, int *code) {
    struct handle handle = {.node = node};

    handle.follower =
        follower_find(request->engine, node->target, node->detail.content, request->caller);
    if (!handle.follower)
        return false;
    *code = tailed_describe(request, node, &handle, inquiry, attributes);
    follower_close(handle.follower);
    return true;
}

static int tailed_read(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                       bool partial, struct held_bytes *chunk) {
    (void)partial;
    return request_outcome(request, follower_read(handle->follower, offset, size, false, chunk,
                                                  request_waiter(request), &request->error));
}

const struct node_type tailed_type = {
    .describe = tailed_describe,
    .open = tailed_open,
    .read = tailed_read,
};
