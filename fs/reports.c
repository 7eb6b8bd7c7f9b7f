#include "reports.h"

#include <ctype.h>
#include <fcntl.h>

static atomic_bool has_met_stranger;

void reports_note_stranger(void) {
    has_met_stranger = true;
}

static int report_open(struct request *request, struct handle *handle, int flags) {
    const struct node *node = handle->node;

    if ((flags & O_ACCMODE) == O_WRONLY)
        return 0;

    if (node->detail.report == REPORT_LOG && has_met_stranger)
        buffer_format(&handle->text,
                      "rddfs: a reader outside the mount's PID namespace cannot be recognised, so "
                      "its ls and cat compute whole files, its tail -f sees nothing new (read "
                      "NAME.rdd/follow instead), and Ctrl-C takes three seconds\n");

    bool written = target_report(request->engine, node->target, node->detail.report, &handle->text,
                                 request_waiter(request), &request->error);
    return request_outcome(request, written);
}

static int drop_open(struct request *request, struct handle *handle, int flags) {
    (void)request;
    (void)handle;
    (void)flags;
    return 0;
}

static int stats_open(struct request *request, struct handle *handle, int flags) {
    (void)flags;
    engine_report_stats(request->engine, &handle->text);
    return 0;
}

static int jobs_open(struct request *request, struct handle *handle, int flags) {
    (void)flags;
    engine_report_jobs(request->engine, &handle->text);
    return 0;
}

static int last_error_open(struct request *request, struct handle *handle, int flags) {
    (void)flags;
    engine_report_error(request->engine, &handle->text);
    return 0;
}

/* A Spark setting may be a secret, so others find it empty. */
static int options_open(struct request *request, struct handle *handle, int flags) {
    (void)flags;
    if (request->from_owner)
        engine_options_describe(&request->mount->settings->engine, &handle->text);
    return 0;
}

static void describe_copy(const struct handle *handle, struct stat *attributes) {
    attributes_set_size(attributes, handle->text.size);
    attributes_set_time(attributes, handle->opened);
}

/* Writing a report may run a script, so its size falls under the same policy as a dataset's. */
static int text_describe(struct request *request, struct node *node, struct handle *handle,
                         enum inquiry inquiry, struct stat *attributes) {
    uint64_t shown;

    if (handle) {
        describe_copy(handle, attributes);
        return 0;
    }
    if (size_policy_allows_unknown(&request->mount->settings->sizes, request->caller, inquiry,
                                   &shown)) {
        attributes_set_size(attributes, shown);
        return 0;
    }

    struct handle *trial = handle_new(node);
    int code = node->type->open(request, trial, O_RDONLY);
    describe_copy(trial, attributes);
    nodes_close_handle(request->mount->nodes, trial);
    return code;
}

static int text_read(struct request *request, struct handle *handle, uint64_t offset, size_t size,
                     bool partial, struct held_bytes *chunk) {
    (void)request;
    (void)partial;
    handle_read_text(handle, offset, size, chunk);
    return 0;
}

static char *trim(char *text) {
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

typedef bool command_function(struct engine *engine, struct target target, const char *argument,
                              struct waiter *waiter, struct error *error);

/* A blank write is a mistake, unless it is the line end of an earlier one. */
static int run_commands(struct request *request, const struct handle *handle, uint64_t offset,
                        struct slice bytes, command_function *command) {
    if (memchr(bytes.data, '\0', bytes.size))
        return EINVAL;

    char *text = slice_copy(bytes);
    char *rest = trim(text);
    int code = *rest || offset > 0 ? 0 : EINVAL;
    while (!code && rest && *rest) {
        const char *line = trim(strsep(&rest, "\n"));

        if (*line && !command(request->engine, handle->node->target, line, request_waiter(request),
                              &request->error))
            code = request->error.code;
    }
    free(text);
    return code;
}

static int persist_write(struct request *request, struct handle *handle, uint64_t offset,
                         struct slice bytes) {
    return run_commands(request, handle, offset, bytes, target_persist);
}

static int drop_write(struct request *request, struct handle *handle, uint64_t offset,
                      struct slice bytes) {
    return run_commands(request, handle, offset, bytes, target_drop);
}

#define TEXT_FILE(permissions)                                                                     \
    .mode = S_IFREG | (permissions), .generated = true, .describe = text_describe, .read = text_read

const struct node_type report_type = {TEXT_FILE(0444), .open = report_open};
const struct node_type persist_type = {TEXT_FILE(0644), .open = report_open,
                                       .write = persist_write};
const struct node_type drop_type = {TEXT_FILE(0644), .open = drop_open, .write = drop_write};
const struct node_type stats_type = {TEXT_FILE(0444), .open = stats_open};
const struct node_type jobs_type = {TEXT_FILE(0444), .open = jobs_open};
const struct node_type last_error_type = {TEXT_FILE(0444), .open = last_error_open};
const struct node_type options_type = {TEXT_FILE(0444), .open = options_open};
