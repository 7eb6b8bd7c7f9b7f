#include "exec/step_body.h"

#include <stdlib.h>

#include "base/map.h"
#include "work/daemon_socket.h"

/* Kernels are never freed, since records may point at their constants. */
static struct map bodies, fusions;
static size_t total_size;

static bool fetch(struct body *body, struct error *error) {
    struct message message = {0};

    wire_put_digest(message_start(&message, MESSAGE_FETCH), body->digest);

    bool ok = daemon_socket_request(&message, error);
    if (ok) {
        struct wire in = message_fields(&message);
        struct slice bytes = wire_bytes(&in);

        buffer_append(&body->bytes, bytes.data, bytes.size);
    }
    message_release(&message);
    return ok;
}

static bool find_functions(struct body *body, bool native, struct error *error) {
    struct wire in = wire_over(buffer_slice(&body->bytes));

    while (wire_has_more(&in) && body->function_count < BODY_MOST_FUNCTIONS) {
        struct body_function *function = &body->functions[body->function_count++];

        function->pickle = wire_bytes(&in);
        function->form = wire_bytes(&in);
        function->shared = wire_bytes(&in);
        if (!native)
            function->form.size = 0;
    }
    return (!in.failed && !in.rest.size) ||
           error_set(error, EIO, "a step's functions arrived malformed");
}

struct body *body_find(struct digest digest, enum step_kind kind, bool native,
                       struct error *error) {
    static struct body empty;

    struct body *body = digest_known(digest) ? map_get(&bodies, digest) : &empty;
    if (body)
        return body;

    body = NEW(struct body);
    body->digest = digest;
    if (fetch(body, error) && (kind == STEP_RENDER || find_functions(body, native, error))) {
        map_put(&bodies, digest, body);
        total_size += body->bytes.size;
        return body;
    }
    buffer_release(&body->bytes);
    free(body);
    return NULL;
}

size_t bodies_size(void) {
    return total_size;
}

struct kernel *body_kernel(struct body *body, size_t function, struct error *error) {
    struct body_function *wanted = &body->functions[function];

    if (!wanted->kernel)
        wanted->kernel = kernel_new_function(wanted->form, error);
    return wanted->kernel;
}

struct kernel *body_fused_kernel(struct digest key, const struct slice *forms, size_t count,
                                 bool adopts, struct error *error) {
    struct kernel *kernel = map_get(&fusions, key);

    if (!kernel && (kernel = kernel_new_pipeline(forms, count, adopts, error)))
        map_put(&fusions, key, kernel);
    return kernel;
}
