#include "dataset/warnings.h"

#include <inttypes.h>

#include "reader/diagnostic.h"
#include "source/splits/grid.h"

#define DANGLING "a dangling link was left out"

struct warning {
    struct source *source;
    uint64_t split;
    struct diagnostic diagnostic;
};

struct warnings {
    struct split_diagnostics diagnostics; /* a copy of the evaluation's, which `all` points into */
    VECTOR(struct warning) all;
    VECTOR(const char *) dangling; /* links that were left out */
    struct map given;       /* by file and reason, and the splits whose rejects are counted */
    enum division division; /* of the splits in hand: the same lines may have been read each way */
    uint64_t rejects[DIVISIONS][DIAGNOSTIC_KINDS];
};

static void add_split(struct warnings *warnings, struct source *source, uint64_t split) {
    struct wire in = wire_over(split_diagnostics_find(&warnings->diagnostics, source, split));

    for (struct diagnostic diagnostic; diagnostic_take(&diagnostic, &in);) {
        struct digest name =
            digest_join_text(digest_of(diagnostic.reason), source_split_name(source, split));

        name = diagnostic.kind == DIAGNOSTIC_WARNING
                   ? digest_join(name, digest_of(diagnostic.member))
                   : digest_join(digest_join_number(name, warnings->division),
                                 source_identity(source, split));
        if (map_get(&warnings->given, name))
            continue;

        map_put(&warnings->given, name, warnings);
        warnings->rejects[warnings->division][diagnostic.kind] += diagnostic.count;
        if (diagnostic.kind == DIAGNOSTIC_WARNING)
            vector_push(&warnings->all, (struct warning){source, split, diagnostic});
    }
}

static void add_source(struct warnings *warnings, struct source *source) {
    for (uint64_t split = 0; split < source_split_count(source); split++)
        add_split(warnings, source, split);
}

static void add_dangling_links(struct warnings *warnings, const struct source *source) {
    vector_each (name, &source_dangling_links(source)->all) {
        if (!map_get(&warnings->given, map_key_text(*name)))
            vector_push(&warnings->dangling, *name);
        map_put(&warnings->given, map_key_text(*name), warnings);
    }
}

static struct warnings gather(struct evaluation *evaluation) {
    struct warnings warnings = {0};
    struct sources sources = {0};

    evaluation_copy_diagnostics(evaluation, &warnings.diagnostics);
    evaluation_list_sources(evaluation, &sources);
    vector_each (source, &sources.all)
        add_dangling_links(&warnings, *source);
    if (!warnings.diagnostics.encoded.size)
        sources.all.count = 0;
    vector_each (source, &sources.all)
        add_source(&warnings, *source);

    for (warnings.division = DIVISION_BLOCKS; warnings.division <= DIVISION_PIECES;
         warnings.division++)
        vector_each (source, &sources.all)
            add_source(&warnings, source_division_in_use(*source, warnings.division) ?: *source);
    vector_release(&sources.all);
    return warnings;
}

static void release(struct warnings *warnings) {
    split_diagnostics_release(&warnings->diagnostics);
    vector_release(&warnings->all);
    vector_release(&warnings->dangling);
    map_release(&warnings->given, NULL);
}

uint64_t warnings_count(struct evaluation *evaluation, struct buffer *first) {
    struct warnings warnings = gather(evaluation);
    uint64_t count = warnings.dangling.count + warnings.all.count;

    if (warnings.dangling.count && first) {
        buffer_format(first, "%s: " DANGLING, warnings.dangling.items[0]);
    } else if (count && first) {
        const struct warning *warning = warnings.all.items;

        buffer_format(first, "%s: ", source_split_name(warning->source, warning->split));
        buffer_append(first, warning->diagnostic.reason.data, warning->diagnostic.reason.size);
    }
    release(&warnings);
    return count;
}

static uint64_t rejects_of(const struct warnings *warnings) {
    uint64_t most = 0;

    for (size_t i = 0; i < COUNT_OF(warnings->rejects); i++)
        most = MAX(most, MAX(warnings->rejects[i][DIAGNOSTIC_SKIPPED],
                             warnings->rejects[i][DIAGNOSTIC_LISTED]));
    return most;
}

uint64_t warnings_count_rejects(struct evaluation *evaluation) {
    struct warnings warnings = gather(evaluation);
    uint64_t count = rejects_of(&warnings);

    release(&warnings);
    return count;
}

static void print(const struct warning *warning, struct buffer *out) {
    const struct diagnostic *diagnostic = &warning->diagnostic;
    uint64_t before;

    buffer_format(out, "rddfs: warning: ");
    buffer_append(out, diagnostic->reason.data, diagnostic->reason.size);
    buffer_format(out, "\n  in ");
    buffer_append_escaped(out, slice_of(source_split_name(warning->source, warning->split)));
    buffer_append_escaped(out, diagnostic->member);
    if (diagnostic->line) {
        if (source_lines_before(warning->source, warning->split, &before))
            buffer_format(out, ", line %" PRIu64, before + diagnostic->line);
        buffer_format(out, ": ");
        buffer_append(out, diagnostic->text.data, diagnostic->text.size);
    }
    buffer_append_byte(out, '\n');
}

void warnings_print(struct evaluation *evaluation, struct buffer *out) {
    struct warnings warnings = gather(evaluation);

    vector_each (name, &warnings.dangling) {
        buffer_format(out, "rddfs: warning: " DANGLING "\n  in ");
        buffer_append_escaped(out, slice_of(*name));
        buffer_append_byte(out, '\n');
    }
    vector_each (warning, &warnings.all)
        print(warning, out);
    if (rejects_of(&warnings))
        buffer_format(out, "rddfs: rejects in all: %" PRIu64 "\n", rejects_of(&warnings));
    release(&warnings);
}
