#include "graph/stand_in.h"

#include "source/splits/grid.h"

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

struct grid_rule {
    struct stand_in_rule rule;
    enum division division;
};

/* A local scatter is reached only through its own gather, which merges what it writes. */
static bool is_passed_by_grid(const struct step *step) {
    if (step->kind == STEP_SCATTER)
        return step->flags & STEP_LOCAL && !step_needs_its_partitions(step);
    return step_is_per_record(step);
}

static struct step *read_from_grid(struct stand_in_rule *rule, struct step *step) {
    enum division division = CONTAINER_OF(rule, struct grid_rule, rule)->division;

    return step->kind == STEP_FILES
               ? stand_in_for_input(rule, step, source_divide(step->source, division))
               : step;
}

/* Another thread may have been first, whose stand-in then counts. */
static struct step *put_on_grid(struct step *step, enum division division) {
    _Atomic(struct step *) *known =
        division == DIVISION_BLOCKS ? &step->in_blocks : &step->in_pieces;
    if (*known)
        return *known;

    struct grid_rule grid = {{is_passed_by_grid, read_from_grid, {{0}}}, division};
    struct step *stand_in = step->kind == STEP_FILES ? read_from_grid(&grid.rule, step)
                                                     : stand_in_make(step, &grid.rule);

    pthread_mutex_lock(&step->lock);
    vector_each (made, &grid.rule.made.all) {
        (*made)->is_on_grid = true;
        vector_push(&step->stand_ins, *made);
    }
    if (!*known)
        *known = stand_in;
    pthread_mutex_unlock(&step->lock);

    vector_release(&grid.rule.made.all);
    return *known;
}

static bool ends_walk(const struct step *step, const void *root) {
    return step != root && !is_passed_by_grid(step);
}

/* What is persisted must be computed once, for readers of partitions too, so it is kept by pieces.
 */
static enum division coarsest_division(struct step *step) {
    struct steps lineage = {0};
    bool has_persisted = false;

    step_walk(&step, 1, ends_walk, step, &lineage);
    vector_each (passed, &lineage.all)
        has_persisted |= step_level(*passed) != STORAGE_NONE && !(*passed)->traits.merges;
    vector_release(&lineage.all);
    return has_persisted ? DIVISION_PIECES : DIVISION_BLOCKS;
}

static bool gives_same_records(const struct step *step) {
    return step->kind == STEP_FILES || step_is_per_record(step);
}

struct step *step_in_blocks(struct step *step) {
    return gives_same_records(step) ? put_on_grid(step, coarsest_division(step)) : step;
}

struct step *step_in_pieces(struct step *step) {
    return gives_same_records(step) ? put_on_grid(step, DIVISION_PIECES) : step;
}

struct step *step_merging_blocks(struct step *step) {
    struct step *none = NULL;

    if (!step->merging_blocks)
        atomic_compare_exchange_strong(
            &step->merging_blocks, &none,
            step_needs_its_partitions(step) ? step : put_on_grid(step, coarsest_division(step)));
    return step->merging_blocks;
}
