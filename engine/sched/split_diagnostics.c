#include "sched/split_diagnostics.h"

/* The key finds the same bytes in another file, and the identity a split that was never hashed. */
struct entry {
    struct digest identity, key;
    struct slice diagnostics;
};

static bool take_entry(struct entry *entry, struct wire *in) {
    entry->identity = wire_digest(in);
    entry->key = wire_digest(in);
    entry->diagnostics = wire_bytes(in);
    return !in->failed;
}

static struct slice find(const struct split_diagnostics *all, struct digest name) {
    size_t offset = map_get_number(&all->offsets, name);
    struct entry entry = {0};

    if (offset--) {
        struct slice rest = {all->encoded.data + offset, all->encoded.size - offset};
        struct wire in = wire_over(rest);

        take_entry(&entry, &in);
    }
    return entry.diagnostics;
}

/* Says whether the entry is news under this name, and must therefore be appended. */
static bool claim(struct split_diagnostics *all, struct digest name, const struct entry *entry) {
    if (!digest_known(name) || find(all, name).size >= entry->diagnostics.size)
        return false;
    map_put_number(&all->offsets, name, all->encoded.size + 1);
    return true;
}

static void add(struct split_diagnostics *all, struct entry entry) {
    bool by_identity = claim(all, entry.identity, &entry);

    if (claim(all, entry.key, &entry) || by_identity) {
        wire_put_digest(&all->encoded, entry.identity);
        wire_put_digest(&all->encoded, entry.key);
        wire_put_bytes(&all->encoded, entry.diagnostics);
    }
}

void split_diagnostics_release(struct split_diagnostics *all) {
    buffer_release(&all->encoded);
    map_release(&all->offsets, NULL);
}

void split_diagnostics_add(struct split_diagnostics *all, struct source *source, uint64_t split,
                           struct slice diagnostics) {
    add(all,
        (struct entry){source_identity(source, split), source_key(source, split), diagnostics});
}

void split_diagnostics_merge(struct split_diagnostics *all, struct slice encoded) {
    struct entry entry;

    for (struct wire in = wire_over(encoded); take_entry(&entry, &in);)
        add(all, entry);
}

struct slice split_diagnostics_find(const struct split_diagnostics *all, struct source *source,
                                    uint64_t split) {
    struct slice by_key = find(all, source_key(source, split));
    struct slice by_identity = find(all, source_identity(source, split));

    return by_key.size > by_identity.size ? by_key : by_identity;
}

struct slice split_diagnostics_of_key(struct slice encoded, struct digest key) {
    struct slice longest = slice_of("");
    struct entry entry;

    for (struct wire in = wire_over(encoded); take_entry(&entry, &in);)
        if (digest_equal(entry.key, key) && entry.diagnostics.size > longest.size)
            longest = entry.diagnostics;
    return longest;
}
