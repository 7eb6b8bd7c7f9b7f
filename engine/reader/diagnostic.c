#include "reader/diagnostic.h"

void diagnostic_put(const struct diagnostic *diagnostic, struct buffer *out) {
    wire_put_number(out, diagnostic->kind);
    wire_put_number(out, diagnostic->line);
    wire_put_bytes(out, diagnostic->reason);
    wire_put_bytes(out, diagnostic->text);
    wire_put_bytes(out, diagnostic->member);
    wire_put_number(out, diagnostic->count);
}

bool diagnostic_take(struct diagnostic *diagnostic, struct wire *in) {
    diagnostic->kind = wire_below(in, DIAGNOSTIC_KINDS);
    diagnostic->line = wire_number(in);
    diagnostic->reason = wire_bytes(in);
    diagnostic->text = wire_bytes(in);
    diagnostic->member = wire_bytes(in);
    diagnostic->count = wire_number(in);
    return !in->failed;
}

static bool find_like(struct slice all, const struct diagnostic *sought, struct diagnostic *found) {
    for (struct wire in = wire_over(all); diagnostic_take(found, &in);)
        if (found->kind == sought->kind && slice_equal(found->reason, sought->reason))
            return true;
    return false;
}

bool diagnostics_add_lines(struct slice all, struct slice later) {
    struct diagnostic diagnostic, known;

    for (struct wire in = wire_over(later); diagnostic_take(&diagnostic, &in);)
        if (diagnostic.line && !find_like(all, &diagnostic, &known))
            return true;
    return false;
}

void diagnostics_append(struct buffer *all, struct slice later, uint64_t lines) {
    struct diagnostic diagnostic, like;
    struct buffer joined = {0};

    for (struct wire in = wire_over(buffer_slice(all)); diagnostic_take(&diagnostic, &in);) {
        if (find_like(later, &diagnostic, &like))
            diagnostic.count += like.count;
        diagnostic_put(&diagnostic, &joined);
    }
    for (struct wire in = wire_over(later); diagnostic_take(&diagnostic, &in);) {
        diagnostic.line += diagnostic.line ? lines : 0;
        if (!find_like(buffer_slice(all), &diagnostic, &like))
            diagnostic_put(&diagnostic, &joined);
    }
    buffer_release(all);
    *all = joined;
}
