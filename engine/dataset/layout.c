#include "dataset/layout.h"

#include "dataset/target.h"

#include "graph/part.h"

struct ending {
    const char *text;
    unsigned meaning;
};

/* Takes the first of the endings that a name has from it, and gives its meaning, or else 0. */
static unsigned take_ending(struct slice *name, const struct ending *endings) {
    for (; endings->text; endings++) {
        struct slice text = slice_of(endings->text);

        if (name->size >= text.size &&
            slice_equal(slice_after(*name, name->size - text.size), text)) {
            name->size -= text.size;
            break;
        }
    }
    return endings->meaning;
}

struct file_format file_format_of(const struct resolved_target *resolved) {
    static const struct ending compressions[] = {{".gz", RENDER_GZIP}, {".zst", RENDER_ZSTD}, {0}};
    static const struct ending formats[] = {
        {".excel.csv", RENDER_EXCEL_CSV}, {".csv", RENDER_CSV},     {".jsonl", RENDER_JSONL},
        {".parquet", RENDER_PARQUET},     {".arrow", RENDER_ARROW}, {0}};
    const struct version *version = resolved->version;
    struct slice name = target_script_name(version->target.name);
    struct file_format file = {0};

    if (!resolved->is_dataset || version->target.kind != TARGET_SCRIPT ||
        version->evaluation->on_terminal)
        return file;
    if (version->is_shell)
        return (struct file_format){.format = RENDER_BYTES};

    file.compression = take_ending(&name, compressions);
    file.format = take_ending(&name, formats);
    file.is_table = file.format == RENDER_PARQUET || file.format == RENDER_ARROW;
    if (version->lines && !file.is_table)
        file.format = RENDER_TEXT;
    return file;
}

static uint64_t option_for(struct file_format file) {
    return file.format + (uint64_t)file.compression * RENDER_COMPRESSION_UNIT;
}

static struct step *derive(const struct layout *layout, struct step *parent, enum step_kind kind,
                           uint64_t option) {
    return evaluation_derive(layout->version->evaluation, parent,
                             (struct derivation){.kind = kind, .option = option});
}

static struct step *derive_kept(const struct layout *layout, struct step *step,
                                enum step_kind kind) {
    return evaluation_derive(layout->version->evaluation, step,
                             (struct derivation){.kind = kind, .level = STORAGE_MEMORY_AND_DISK});
}

/* Each block's own count or sum is kept, so that an append goes on from the last. */
static struct step *derive_total(const struct layout *layout, struct step *step,
                                 enum step_kind kind) {
    struct step *parts = step_merging_blocks(derive_kept(layout, step, kind));

    return derive(layout, derive(layout, parts, STEP_COALESCE, 0), STEP_SUM, 0);
}

/* For a step of one partition. */
static void make_one_piece(struct layout *layout, struct step *step, struct file_format file) {
    layout->first = 0;
    layout->count = 1;
    layout->is_one_piece = true;
    layout->first_render = layout->render = derive(layout, step, STEP_RENDER, option_for(file));
}

/* Partitions become columns in parallel. One task writes them, as the footer says where each is. */
static void lay_out_table(struct layout *layout, struct step *step, struct file_format file) {
    layout->columns = derive_kept(layout, step, STEP_COLUMNS);
    if (layout->content.kind == CONTENT_DATA)
        make_one_piece(layout, derive(layout, layout->columns, STEP_COALESCE, 0), file);
    else
        layout->first_render = layout->render =
            derive(layout, layout->columns, STEP_RENDER, option_for(file));
}

static bool lay_out_csv(struct layout *layout, const struct resolved_target *resolved,
                        struct file_format file, struct header_search search, struct error *error) {
    uint64_t end = layout->first + layout->count;
    struct resolved_target divided = {resolved->version, layout->records, resolved->is_dataset};
    struct csv_header head;
    bool found = csv_header_find(&head, &divided, option_for(file), end, search, error);

    layout->first = MIN(MAX(layout->first, head.partition), end);
    layout->count = end - layout->first;
    layout->first_render = layout->first == head.partition ? head.first_render : head.render;
    layout->render = head.render;
    return found;
}

/* The parts of the step that hold what is wanted. */
static struct part_run find_parts(struct step *step, struct content content, bool by_blocks) {
    if (content.kind == CONTENT_PART) {
        struct part part = {step, content.number};

        return by_blocks ? part_pieces(part) : (struct part_run){step, content.number, 1};
    }
    step = by_blocks ? step_in_blocks(step) : step;
    return (struct part_run){step, 0, step->partitions};
}

static bool lay_out(struct layout *layout, const struct resolved_target *resolved,
                    struct content content, bool by_blocks, struct header_search search,
                    struct error *error) {
    struct file_format file = file_format_of(resolved);

    if (content.kind == CONTENT_PART &&
        content.number >= resolved_target_lines(resolved)->partitions)
        return error_set(error, ENOENT, "there is no such partition");

    /* A compressed file or a table has bytes of its own for each piece. */
    by_blocks &= content.kind == CONTENT_TAKE || (!file.compression && !file.is_table);

    struct part_run parts = find_parts(resolved_target_lines(resolved), content, by_blocks);
    struct step *step = parts.step;

    *layout = (struct layout){.version = resolved->version,
                              .content = content,
                              .records = step,
                              .first = parts.first,
                              .count = parts.count,
                              .render = step};
    switch (content.kind) {
    case CONTENT_TAKE:
        if (file.format == RENDER_BYTES) {
            layout->render = resolved->step;
            layout->count = resolved->step->partitions;
        }
        return true;
    case CONTENT_REJECTS:
        layout->count = resolved->version->rejects.all.count;
        return true;
    case CONTENT_COUNT:
    case CONTENT_SUM:
        step = derive_total(layout, resolved->step,
                            content.kind == CONTENT_COUNT ? STEP_COUNT : STEP_SUM);
        file = (struct file_format){0};
        layout->count = 1;
        break;
    case CONTENT_PART:
    case CONTENT_DATA:
        break;
    }

    if (file.is_table) {
        lay_out_table(layout, resolved->step, file);
        return true;
    }
    if (file.format != RENDER_CSV && file.format != RENDER_EXCEL_CSV)
        layout->first_render = layout->render = derive(layout, step, STEP_RENDER, option_for(file));
    else if (!lay_out_csv(layout, resolved, file, search, error))
        return false;

    /* No bytes at all would not be a compressed file. */
    if (!layout->count && file.compression)
        make_one_piece(layout,
                       derive(layout, derive(layout, step, STEP_COALESCE, 0), STEP_LIMIT, 0),
                       (struct file_format){.compression = file.compression});
    return true;
}

bool layout_init(struct layout *layout, const struct resolved_target *resolved,
                 struct content content, struct header_search search, struct error *error) {
    return lay_out(layout, resolved, content, true, search, error);
}

bool layout_init_by_partitions(struct layout *layout, const struct resolved_target *resolved,
                               struct content content, struct header_search search,
                               struct error *error) {
    return lay_out(layout, resolved, content, false, search, error);
}

bool layout_has_piece(const struct layout *layout, uint64_t index, uint64_t records) {
    return index < layout->count &&
           (layout->content.kind != CONTENT_TAKE || records < layout->content.number);
}

struct part layout_part(const struct layout *layout, uint64_t index, uint64_t records) {
    if (layout->content.kind == CONTENT_REJECTS)
        return (struct part){
            derive(layout, layout->version->rejects.all.items[index], STEP_RENDER, RENDER_TEXT), 0};
    if (layout->content.kind != CONTENT_TAKE)
        return (struct part){index ? layout->render : layout->first_render, layout->first + index};

    struct step *rest =
        derive(layout, layout->render, STEP_LIMIT, layout->content.number - records);
    return (struct part){derive(layout, rest, STEP_RENDER, RENDER_TEXT), index};
}
