#include "computed.h"

#include "caller.h"
#include "follow.h"
#include "listing.h"
#include "notices.h"

enum {
    LARGEST_PAGE = 64 << 10
};

/*
 * A file that cannot be computed must still be there for a glob, and whoever trusts its size must
 * read as far as the failure. `wc -c` reads only if the size is a whole number of pages.
 */
static uint64_t size_of_failure(uint64_t readable) {
    return (readable / LARGEST_PAGE + 1) * LARGEST_PAGE;
}

static struct view *open_view(struct request *request, const struct node *node, bool to_read) {
    struct content content = node->detail.content;

    if (content.kind == CONTENT_PART)
        return view_open_part(request->engine, node->target, content,
                              caller_process(request->caller), !to_read, request_waiter(request),
                              &request->error);
    return view_open(request->engine, node->target, content, request_waiter(request),
                     &request->error);
}

static int computed_open(struct request *request, struct handle *handle, int flags) {
    if (caller_is_following(request->caller))
        return tailed_type.open(request, handle, flags);

    handle->view = open_view(request, handle->node, true);
    return request_outcome(request, handle->view != NULL);
}

/* A caller who was interrupted may keep the file open, but wants no more work done on it. One
 * that we cannot see may only have had a harmless signal. */
static int failure_code(const struct request *request, struct view *view) {
    if (request->error.code == EINTR && request->caller)
        view_rest(view);
    return request->error.code;
}

/* A view does not tell its size while another thread is reading it, so the handle remembers. */
static struct content_status peek(struct handle *handle) {
    struct content_status status = view_peek(handle->view);

    if (status.size != SIZE_UNKNOWN)
        handle->size = status.size;
    return (struct content_status){handle->size, status.modified};
}

static int measure(struct request *request, struct handle *handle, struct content_status *status) {
    if (!view_measure(handle->view, &status->size, request_waiter(request), &request->error))
        return failure_code(request, handle->view);
    handle->size = status->size;
    *status = peek(handle);
    return 0;
}

/* The file is closed again, so a stat leaves nothing running or pinned. */
static int measure_current(struct request *request, struct node *node,
                           struct content_status *status) {
    struct handle *trial = handle_new(node);

    trial->view = open_view(request, node, false);
    int code = trial->view ? measure(request, trial, status) : request->error.code;
    if (code == EIO || code == ESTALE || code == ENOSPC) {
        status->size = size_of_failure(status->size);
        clock_gettime(CLOCK_REALTIME, &status->modified); /* so that make does not pass it over */
        code = 0;
    }
    notices_watch(request->mount, trial);
    nodes_close_handle(request->mount->nodes, trial);
    return code;
}

static bool peek_listed_part(const struct request *request, const struct node *part,
                             struct content_status *status) {
    struct handle *memo = listing_recall(request, part->parent);
    bool found = memo && view_peek_part(memo->view, part->detail.content, status);

    nodes_close_handle(request->mount->nodes, memo);
    return found;
}

/* Computes nothing, but may have to run the script to learn whether a part exists. */
static int peek_current(struct request *request, const struct node *node,
                        struct content_status *status) {
    if (node->detail.content.kind != CONTENT_PART) {
        *status = content_glance(request->engine, node->target, node->detail.content);
        return 0;
    }
    if (peek_listed_part(request, node, status))
        return 0;

    struct view *view = open_view(request, node, false);
    if (!view)
        return request->error.code;

    bool exists = view_peek_part(view, node->detail.content, status);
    view_close(view);
    return exists ? 0 : EIO; /* the script has failed */
}

static int computed_describe(struct request *request, struct node *node, struct handle *handle,
                             enum inquiry inquiry, struct stat *attributes) {
    struct content_status status = {0};
    uint64_t shown;
    int code = 0;

    if (handle && handle->follower)
        return tailed_type.describe(request, node, handle, inquiry, attributes);
    if (!handle && tailed_describe_by_name(request, node, inquiry, attributes, &code))
        return code;
    if (!size_policy_allows_unknown(&request->mount->settings->sizes, request->caller, inquiry,
                                    &shown))
        code = handle ? measure(request, handle, &status) : measure_current(request, node, &status);
    else if (handle)
        status = peek(handle);
    else
        code = peek_current(request, node, &status);

    if (status.size == SIZE_UNKNOWN && !shown && target_has_failed(request->engine, node->target))
        shown = size_of_failure(0);
    if (handle && status.size == SIZE_UNKNOWN)
        handle->guesses++;
    attributes_set_size(attributes, status.size == SIZE_UNKNOWN ? shown : status.size);
    attributes_set_time(attributes, status.modified);
    return code;
}

/* Extends a chunk to `size` bytes, or to the end of the file, with copies of what follows it. */
static bool fill(struct request *request, struct view *view, uint64_t offset, size_t size,
                 struct held_bytes *chunk) {
    struct buffer whole = {0};
    bool readable = true;

    buffer_reserve(&whole, size);
    while (readable && chunk->bytes.size) {
        buffer_append(&whole, chunk->bytes.data, chunk->bytes.size);
        held_bytes_release(chunk);
        if (whole.size < size)
            readable = view_read(view, offset + whole.size, size - whole.size, chunk,
                                 request_waiter(request), &request->error);
    }
    held_bytes_release(chunk);
    *chunk = (struct held_bytes){.bytes = buffer_slice(&whole), .copy = whole};
    return readable;
}

/*
 * A reader who streams gets bytes as soon as there are any. One who may have been told the size,
 * as `tail` and `tac` are, counts on a read being short only at the end. So does the page
 * cache, which will not come back for the empty read by which a view learns that all was read.
 */
static bool needs_filling(struct handle *handle, uint64_t end, bool partial) {
    uint64_t size = peek(handle).size;

    return !partial || (size != SIZE_UNKNOWN && end < size);
}

static int computed_read(struct request *request, struct handle *handle, uint64_t offset,
                         size_t size, bool partial, struct held_bytes *chunk) {
    if (handle->follower)
        return tailed_type.read(request, handle, offset, size, partial, chunk);

    /* The kernel and then cat would each try again, and cache parts that fail the next open too. */
    if (handle->is_stale)
        return ESTALE;

    struct view *view = handle->view;
    unsigned guesses = handle->guesses;
    bool readable = view_read(view, offset, size, chunk, request_waiter(request), &request->error);
    size_t got = chunk->bytes.size;

    if (readable && got > 0 && got < size && needs_filling(handle, offset + got, partial))
        readable = fill(request, view, offset, size, chunk);

    /* The page cache, which splice() reads through, ends the file at a short read. But if it has
     * been told a size meanwhile, it believes that and adds zeros. After a failure it asks again.
     */
    if (readable && !partial && chunk->bytes.size < size && handle->guesses != guesses)
        return EAGAIN;
    if (!readable && !partial && request->error.code == ESTALE)
        handle->is_stale = true;
    return readable ? 0 : failure_code(request, view);
}

const struct node_type computed_type = {
    .mode = S_IFREG | 0444,
    .generated = true,
    .describe = computed_describe,
    .open = computed_open,
    .read = computed_read,
};
