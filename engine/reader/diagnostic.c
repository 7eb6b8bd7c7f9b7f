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
