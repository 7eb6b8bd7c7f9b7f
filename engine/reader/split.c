#include "reader/split.h"

#include <stdlib.h>

struct digest split_key(const struct split *split, struct digest bytes) {
    struct digest key = digest_join(format_digest(&split->options), bytes);

    key = digest_join_number(key, split->compression);

    /* Only the start of a file has a byte order mark or a header to drop. */
    key = digest_join_number(key, split->begin == 0);
    if (format_shows_path(&split->options))
        key = digest_join_text(digest_join_text(key, split->options.path), split->name);

    if (split->has_dialect)
        key = digest_join(key, csv_dialect_digest(&split->dialect, split->begin == 0));
    return key;
}

void split_put(const struct split *split, struct buffer *out) {
    source_options_put(&split->options, out);
    wire_put_text(out, split->name);
    wire_put_number(out, split->begin);
    wire_put_number(out, split->end);
    wire_put_number(out, split->compression);
    wire_put_number(out, split->has_dialect);
    if (split->has_dialect)
        csv_dialect_put(&split->dialect, out);
}

void split_take(struct split *split, struct wire *in) {
    *split = (struct split){0};
    source_options_take(&split->options, in);
    split->name = wire_text(in);
    split->begin = wire_number(in);
    split->end = wire_number(in);
    split->compression = (enum compression)wire_below(in, COMPRESSIONS);
    split->has_dialect = wire_number(in);
    if (split->has_dialect)
        csv_dialect_take(&split->dialect, in);
    in->failed |= split->begin > split->end;
}

void split_release(struct split *split) {
    source_options_release(&split->options);
    free(split->name);
    csv_dialect_release(&split->dialect);
}
