#include "dataset/layout.h"

#include "base/assertion.h"
#include "graph/part.h"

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

static struct step *derive_render(const struct layout *layout, struct step *parent,
                                  struct file_format file, struct slice heading, unsigned flags) {
    return evaluation_derive(
        layout->version->evaluation, parent,
        (struct derivation){
            .kind = STEP_RENDER, .option = option_for(file), .flags = flags, .body = heading});
}

/* For a step of one partition. */
static void make_one_piece(struct layout *layout, struct step *step, struct file_format file,
                           struct slice heading) {
    ASSERT(step->partitions == 1);
    layout->first = 0;
    layout->count = 1;
    layout->is_one_piece = true;
    layout->first_render = layout->render =
        derive_render(layout, step, file, heading, STEP_FIRST_PART);
}

/* For a file that has some bytes even without records. */
static void make_empty_piece(struct layout *layout, struct step *step, struct file_format file,
                             struct slice heading) {
    make_one_piece(layout, derive(layout, derive(layout, step, STEP_COALESCE, 0), STEP_LIMIT, 0),
                   file, heading);
}

static bool find_heading(const struct layout *layout, struct step *step, uint64_t end,
                         struct header_search search, struct heading *heading,
                         struct error *error) {
    return heading_find(heading, layout->version, derive(layout, step, STEP_LIMIT, 1), end, search,
                        error);
}

/* The columns that the script has declared, if it has. */
static bool find_declared(const struct layout *layout, const struct resolved_target *resolved,
                          struct header_search search, struct heading *heading,
                          struct error *error) {
    struct step *declared = resolved->is_dataset ? resolved->version->columns : NULL;

    *heading = (struct heading){0};
    return !declared || find_heading(layout, declared, 1, search, heading, error);
}

/* Partitions become columns in parallel. One task writes them, as the footer says where each is. */
static bool lay_out_table(struct layout *layout, const struct resolved_target *resolved,
                          struct file_format file, struct header_search search,
                          struct error *error) {
    struct heading schema;

    layout->columns = derive_kept(layout, resolved->step, STEP_COLUMNS);
    if (!find_declared(layout, resolved, search, &schema, error))
        return false;

    struct step *all = derive(layout, layout->columns, STEP_COALESCE, 0);
    if (layout->content.kind == CONTENT_DATA) {
        make_one_piece(layout, all, file, schema.record);
        return true;
    }

    if (content_stands_alone(layout->content)) {
        struct step *survey = derive_render(
            layout, all, (struct file_format){.format = RENDER_SCHEMA}, schema.record, 0);

        if (!heading_find(&schema, layout->version, survey, 1, search, error))
            return false;
    }
    layout->first_render = layout->render =
        derive_render(layout, layout->columns, file, schema.record, 0);
    return true;
}

/* The file begins with the first partition that has a record, but a part that stands alone with
 * itself. */
static void lay_out_from(struct layout *layout, struct step *step, struct file_format file,
                         struct heading heading, unsigned flags) {
    uint64_t end = layout->first + layout->count;
    bool alone = content_stands_alone(layout->content);

    if (!alone) {
        layout->first = MIN(MAX(layout->first, heading.partition), end);
        layout->count = end - layout->first;
    }
    layout->first_render = layout->render =
        derive_render(layout, step, file, heading.record, flags);
    if (alone || layout->first == heading.partition)
        layout->first_render =
            derive_render(layout, step, file, heading.record, flags | STEP_FIRST_PART);
}

static bool lay_out_rows(struct layout *layout, const struct resolved_target *resolved,
                         struct file_format file, struct header_search search,
                         struct error *error) {
    struct step *step = layout->records;
    uint64_t end =
        content_stands_alone(layout->content) ? step->partitions : layout->first + layout->count;
    struct heading heading;

    layout->first_render = layout->render = NULL;
    if (!find_declared(layout, resolved, search, &heading, error))
        return false;
    if (heading.record.size && !step->partitions) {
        make_empty_piece(layout, step, file, heading.record);
        return true;
    }

    if (!heading.record.size && !find_heading(layout, step, end, search, &heading, error)) {
        layout->first = MAX(layout->first, heading.partition);
        return false;
    }
    if (!heading.record.size && !content_stands_alone(layout->content)) {
        layout->first = end;
        layout->count = 0;
        return true;
    }
    lay_out_from(layout, step, file, heading, 0);
    return true;
}

/* A piece that sees its partition's number closes the array only if it is the last. */
static bool lay_out_array(struct layout *layout, struct step *step, struct file_format file,
                          struct header_search search, struct error *error) {
    uint64_t end = layout->first + layout->count;
    struct heading first = {0};

    if (content_stands_alone(layout->content)) {
        lay_out_from(layout, step, file, first, 0);
        return true;
    }
    if (!find_heading(layout, step, end, search, &first, error))
        return false;

    lay_out_from(layout, step, file, (struct heading){.partition = first.partition},
                 STEP_SEES_INDEX);
    if (!layout->count && end == step->partitions)
        make_empty_piece(layout, step, file, (struct slice){0});
    return true;
}

static bool lay_out_file(struct layout *layout, const struct resolved_target *resolved,
                         struct file_format file, struct header_search search,
                         struct error *error) {
    struct step *step = layout->records;
    bool laid_out = true;

    if (!file_format_check(file, error))
        return false;
    if (file_format_is_table(file))
        return lay_out_table(layout, resolved, file, search, error);

    if (render_has_header(file.format))
        laid_out = lay_out_rows(layout, resolved, file, search, error);
    else if (file.format == RENDER_JSON)
        laid_out = lay_out_array(layout, step, file, search, error);
    else
        layout->first_render = layout->render = derive(layout, step, STEP_RENDER, option_for(file));

    /* No bytes at all would not be a compressed file. */
    if (laid_out && !layout->count && file.compression)
        make_empty_piece(layout, step, (struct file_format){.compression = file.compression},
                         (struct slice){0});
    return laid_out;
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

/* Whether its bytes are the same however its records are divided into pieces. */
static bool can_be_divided(struct file_format file, struct content content) {
    return content.kind == CONTENT_TAKE ||
           (!file.compression && !file_format_is_table(file) && file.format != RENDER_JSON &&
            !content_stands_alone(content));
}

static bool lay_out(struct layout *layout, const struct resolved_target *resolved,
                    struct content content, bool by_blocks, struct header_search search,
                    struct error *error) {
    ASSERT(resolved->step);
    if (content.kind == CONTENT_PART && content.number >= resolved->step->partitions)
        return error_set(error, ENOENT, "there is no such partition");

    struct file_format file = file_format_of(resolved, content);
    bool shows_lines =
        file.has_own_text && (content.kind != CONTENT_TAKE || file.format != RENDER_BYTES);
    struct part_run parts = find_parts(shows_lines ? resolved->version->lines : resolved->step,
                                       content, by_blocks && can_be_divided(file, content));
    struct step *step = parts.step;

    *layout = (struct layout){.version = resolved->version,
                              .content = content,
                              .records = step,
                              .first = parts.first,
                              .count = parts.count,
                              .render = step};
    switch (content.kind) {
    case CONTENT_TAKE:
        return true;
    case CONTENT_REJECTS:
        layout->count = resolved->version->rejects.all.count;
        return true;
    case CONTENT_COUNT:
    case CONTENT_SUM:
        step = derive_total(layout, resolved->step,
                            content.kind == CONTENT_COUNT ? STEP_COUNT : STEP_SUM);
        layout->first_render = layout->render = derive(layout, step, STEP_RENDER, RENDER_TEXT);
        layout->count = 1;
        return true;
    case CONTENT_PART:
    case CONTENT_DATA:
        break;
    }
    return lay_out_file(layout, resolved, file, search, error);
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
