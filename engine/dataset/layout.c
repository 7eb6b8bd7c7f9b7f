#include "dataset/layout.h"

static enum render_format format_of(const struct resolved_target *resolved) {
    static const struct {
        const char *ending;
        enum render_format format;
    } endings[] = {
        {".excel.csv", RENDER_EXCEL_CSV}, {".csv", RENDER_CSV}, {".jsonl", RENDER_JSONL}};
    const struct version *version = resolved->version;
    size_t length = strlen(version->target.name);

    if (!resolved->is_dataset || version->target.kind != TARGET_SCRIPT ||
        version->run->on_terminal || version->lines)
        return RENDER_TEXT;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i].ending);

        if (length >= ending && !strcmp(version->target.name + length - ending, endings[i].ending))
            return endings[i].format;
    }
    return RENDER_TEXT;
}

static struct step *derive(const struct layout *layout, struct step *parent, enum step_kind kind,
                           uint64_t option) {
    return script_run_derive(layout->version->run, parent,
                             (struct derivation){.kind = kind, .option = option});
}

/* Each partition's own count or sum is kept, so that an append redoes only the last. */
static struct step *derive_total(const struct layout *layout, struct step *step,
                                 enum step_kind kind) {
    struct step *parts =
        script_run_derive(layout->version->run, step,
                          (struct derivation){.kind = kind, .level = STORAGE_MEMORY_AND_DISK});

    return derive(layout, derive(layout, parts, STEP_COALESCE, 0), STEP_SUM, 0);
}

static bool lay_out_csv(struct layout *layout, const struct resolved_target *resolved,
                        struct header_search search, struct error *error) {
    uint64_t end = layout->first + layout->count;
    struct csv_header head;
    bool found = csv_header_find(&head, resolved, format_of(resolved), end, search, error);

    layout->first = MIN(MAX(layout->first, head.partition), end);
    layout->count = end - layout->first;
    layout->first_render = layout->first == head.partition ? head.first_render : head.render;
    layout->render = head.render;
    return found;
}

bool layout_init(struct layout *layout, const struct resolved_target *resolved,
                 struct content content, struct header_search search, struct error *error) {
    struct step *lines = resolved->is_dataset ? resolved->version->lines : NULL;
    struct step *step = lines ?: resolved->step;
    enum render_format format = format_of(resolved);

    *layout = (struct layout){resolved->version, content, 0, step->partitions, NULL, step};
    switch (content.kind) {
    case CONTENT_TAKE:
        return true;
    case CONTENT_COUNT:
    case CONTENT_SUM:
        step = derive_total(layout, resolved->step,
                            content.kind == CONTENT_COUNT ? STEP_COUNT : STEP_SUM);
        format = RENDER_TEXT;
        layout->count = 1;
        break;
    case CONTENT_PART:
        if (content.number >= step->partitions)
            return error_set(error, ENOENT, "there is no such partition");
        layout->first = content.number;
        layout->count = 1;
        break;
    case CONTENT_DATA:
        break;
    }

    if (format == RENDER_CSV || format == RENDER_EXCEL_CSV)
        return lay_out_csv(layout, resolved, search, error);
    layout->first_render = layout->render = derive(layout, step, STEP_RENDER, format);
    return true;
}

bool layout_has_piece(const struct layout *layout, uint64_t index, uint64_t records) {
    return index < layout->count &&
           (layout->content.kind != CONTENT_TAKE || records < layout->content.number);
}

struct part layout_part(const struct layout *layout, uint64_t index, uint64_t records) {
    if (layout->content.kind != CONTENT_TAKE)
        return (struct part){index ? layout->render : layout->first_render, layout->first + index};

    struct step *rest =
        derive(layout, layout->render, STEP_LIMIT, layout->content.number - records);
    return (struct part){derive(layout, rest, STEP_RENDER, RENDER_TEXT), index};
}
