#include "graph/stand_in.h"

#include "source/splits/sections.h"

static char *copy_text(const char *text) {
    return text ? string_copy(text) : NULL;
}

/* It has the step's operation, so equal bytes beneath the two give equal keys. */
static struct step *copy_step(struct stand_in_rule *rule, struct step *step) {
    struct step *copy = step_new(step->kind, step->option, 0);

    copy->flags = step->flags;
    copy->traits = step->traits;
    copy->body = step->body;
    copy->gathers = step->gathers;
    copy->operation = step->operation;
    copy->plan_digest = step->plan_digest;
    copy->operator_name = copy_text(step->operator_name);
    copy->place = copy_text(step->place);
    copy->code = copy_text(step->code);
    copy->execution = copy_text(step->execution);
    copy->script = step->script;
    copy->original = step;
    vector_push(&rule->made.all, copy);
    return copy;
}

struct step *stand_in_for_input(struct stand_in_rule *rule, struct step *step,
                                struct source *source) {
    if (source && source == step->source)
        return step;

    struct step *copy = copy_step(rule, step);
    copy->source = source;
    copy->partitions = source ? source_split_count(source) : 0;
    return copy;
}

static struct step *over_stand_ins(struct stand_in_rule *rule, struct step *step,
                                   const struct map *stand_ins) {
    bool differs = false;

    vector_each (parent, &step->parents)
        differs |= map_get(stand_ins, map_key_address(*parent)) != *parent;
    if (!differs)
        return step;

    struct step *copy = copy_step(rule, step);
    vector_each (parent, &step->parents) {
        struct step *stand_in = map_get(stand_ins, map_key_address(*parent));
        uint64_t start = step->kind == STEP_UNION ? copy->partitions : 0;

        if (step->kind == STEP_UNION)
            vector_push(&copy->starts, start);
        vector_push(&copy->parents, stand_in);
        copy->partitions = start + stand_in->partitions;
    }
    return copy;
}

struct walk {
    const struct step *root;
    const struct stand_in_rule *rule;
};

static bool stops_at(const struct step *step, const void *context) {
    const struct walk *walk = context;

    return step != walk->root && !walk->rule->passes(step);
}

struct step *stand_in_make(struct step *root, struct stand_in_rule *rule) {
    struct walk walk = {root, rule};
    struct steps order = {0};
    struct map stand_ins = {0};
    struct step *stand_in = root;

    step_walk(&root, 1, stops_at, &walk, &order);
    for (size_t i = 0; stand_in && i < order.all.count; i++) {
        struct step *step = order.all.items[i];

        stand_in = stops_at(step, &walk) ? rule->replace(rule, step)
                                         : over_stand_ins(rule, step, &stand_ins);
        if (stand_in)
            map_put(&stand_ins, map_key_address(step), stand_in);
    }
    vector_release(&order.all);
    map_release(&stand_ins, NULL);
    return stand_in;
}

/* What a user has persisted is kept by its partitions, and is read from there. */
static bool is_passed_by_sections(const struct step *step) {
    if (step->kind == STEP_SCATTER)
        return step->flags & STEP_LOCAL && !step_needs_its_partitions(step);
    return step_is_per_record(step) && !step_is_stored(step);
}

static struct step *read_sections(struct stand_in_rule *rule, struct step *step) {
    if (step->kind != STEP_FILES || step_is_stored(step))
        return step;
    return stand_in_for_input(rule, step, source_sections(step->source));
}

struct step *step_by_sections(struct step *step) {
    struct step *stand_in = step->by_sections;
    if (stand_in)
        return stand_in;

    struct stand_in_rule rule = {is_passed_by_sections, read_sections, {{0}}};

    stand_in = step_needs_its_partitions(step) ? step : stand_in_make(step, &rule);
    if (stand_in != step)
        stand_in->level = step->level;

    /* Another thread may have been first, whose stand-in then counts. */
    pthread_mutex_lock(&step->lock);
    vector_each (made, &rule.made.all)
        vector_push(&step->stand_ins, *made);
    if (!step->by_sections)
        step->by_sections = stand_in;
    pthread_mutex_unlock(&step->lock);

    vector_release(&rule.made.all);
    return step->by_sections;
}

uint64_t part_turn(struct part part) {
    struct part split = part;

    while (split.step->kind != STEP_FILES && split.partition != PART_ALL &&
           part_input_count(split) == 1)
        split = part_input(split, 0);
    if (split.step->kind != STEP_FILES)
        return part.partition;
    return part.partition - split.partition +
           source_section_turn(split.step->source, split.partition);
}
