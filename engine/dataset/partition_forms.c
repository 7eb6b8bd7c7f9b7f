#include "dataset/partition_forms.h"

#include "graph/part.h"

static void add_pieces(struct form *form, const struct layout *layout, struct part_run run) {
    uint64_t end = MIN(run.first + run.count, layout->first + layout->count);

    form->exists = true;
    if (layout->is_one_piece)
        vector_push(&form->parts, layout_part(layout, 0, 0));
    else
        for (uint64_t i = MAX(run.first, layout->first); i < end; i++)
            vector_push(&form->parts, layout_part(layout, i - layout->first, 0));
}

void partition_forms_find(struct form *forms, const struct resolved_target *resolved,
                          const struct layout *file, uint64_t partition,
                          struct header_search search) {
    struct part lines = {resolved_target_lines(resolved), partition};
    struct layout part;
    struct error ignored;

    memset(forms, 0, FORMS * sizeof *forms);
    if (file)
        add_pieces(&forms[FORM_IN_FILE], file, part_within(lines, file->records));
    if ((!file || file->records != lines.step) &&
        layout_init(&part, resolved, (struct content){CONTENT_PART, .number = partition}, search,
                    &ignored))
        add_pieces(&forms[FORM_AS_PART], &part, (struct part_run){NULL, part.first, part.count});

    struct part_run stored = part_pieces((struct part){resolved->step, partition});
    forms[FORM_STORED].exists = step_is_stored(resolved->step);
    for (uint64_t i = 0; forms[FORM_STORED].exists && i < stored.count; i++)
        vector_push(&forms[FORM_STORED].parts, (struct part){stored.step, stored.first + i});
}

void partition_forms_release(struct form *forms) {
    for (size_t i = 0; i < FORMS; i++)
        vector_release(&forms[i].parts);
}
