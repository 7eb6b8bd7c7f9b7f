#include "reader/mark.h"

void mark_put(const struct mark *mark, struct buffer *out) {
    wire_put_number(out, mark->begin);
    wire_put_number(out, mark->end);
    wire_put_number(out, mark->from);
    wire_put_number(out, mark->to);
    wire_put_number(out, mark->records);
    wire_put_bytes(out, mark->diagnostics);
}

bool mark_take(struct mark *mark, struct wire *in) {
    mark->begin = wire_number(in);
    mark->end = wire_number(in);
    mark->from = wire_number(in);
    mark->to = wire_number(in);
    mark->records = wire_number(in);
    mark->diagnostics = wire_bytes(in);
    in->failed |= mark->begin > mark->end || mark->from > mark->to;
    return !in->failed;
}
