#include "dataset/partition_forms.h"

#include "graph/part.h"
#include "sched/store_policy.h"

static void add_pieces(struct form *form, const struct layout *layout, struct part_run run) {
    uint64_t end = MIN(run.first + run.count, layout->first + layout->count);

    form->exists = true;
    if (layout->is_one_piece)
        vector_push(&form->parts, layout_part(layout, 0, 0));
    else
        for (uint64_t i = MAX(run.first, layout->first); i < end; i++)
            vector_push(&form->parts, layout_part(layout, i - layout->first, 0));
}

static void add_run(struct form *form, struct part_run run) {
    form->exists = true;
    for (uint64_t i = 0; i < run.count; i++)
        vector_push(&form->parts, (struct part){run.step, run.first + i});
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

    struct part records = {resolved->step, partition};
    if (step_is_stored(records.step))
        add_run(&forms[FORM_PERSISTED], part_pieces(records));
    else if (resolved->version->engine->options->stores)
        add_run(&forms[FORM_STORED], part_within(records, step_in_blocks(records.step)));
}

struct digest partition_form_key(size_t form, struct part part, const struct key_effort *effort) {
    return (form == FORM_STORED ? store_key : key_content)(part, effort);
}

void partition_forms_release(struct form *forms) {
    for (size_t i = 0; i < FORMS; i++)
        vector_release(&forms[i].parts);
}
