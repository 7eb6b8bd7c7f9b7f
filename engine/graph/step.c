#include "graph/step.h"

struct step *step_new(enum step_kind kind, uint64_t option, uint64_t partitions) {
    struct step *step = NEW(struct step);

    step->kind = kind;
    step->option = option;
    step->partitions = partitions;
    pthread_mutex_init(&step->lock, NULL);
    return step;
}

void step_free(struct step *step) {
    vector_each (literal, &step->literals)
        blob_release(literal->records);
    vector_release(&step->literals);
    vector_release(&step->parents);
    vector_release(&step->starts);
    vector_each (stand_in, &step->stand_ins)
        step_free(*stand_in);
    vector_release(&step->stand_ins);
    map_release(&step->keys, free);
    map_release(&step->files_met, NULL);
    pthread_mutex_destroy(&step->lock);
    free(step->operator_name);
    free(step->place);
    free(step->code);
    free(step->execution);
    step_profile_release(&step->profile);
    free(step);
}

static bool parents_are_sound(const struct step *step, bool aligned) {
    vector_each (parent, &step->parents) {
        if (((*parent)->kind == STEP_SCATTER) != (step->kind == STEP_GATHER))
            return false;
        if (aligned && (*parent)->partitions != step->partitions)
            return false;
    }
    return true;
}

static bool holds_all_of_its_parents(const struct step *step) {
    uint64_t total = 0;

    vector_each (parent, &step->parents)
        if (__builtin_add_overflow(total, (*parent)->partitions, &total))
            return false;
    return total == step->partitions;
}

bool step_is_sound(const struct step *step) {
    struct step *const *parents = step->parents.items;
    size_t count = step->parents.count;
    uint64_t product;

    if (step->partitions == PART_ALL)
        return false;

    switch (step->kind) {
    case STEP_FILES:
        return count == 0 && step->source && step->partitions == source_split_count(step->source);
    case STEP_LITERAL:
        return count == 0 && step->partitions == step->literals.count;
    case STEP_REMOTE:
        return count == 0;
    case STEP_PARTITIONS:
        return count > 0 && parents_are_sound(step, true);
    case STEP_PRODUCT:
        return count == 2 && parents_are_sound(step, false) &&
               !__builtin_mul_overflow(parents[0]->partitions, parents[1]->partitions, &product) &&
               product == step->partitions;
    case STEP_UNION:
        return parents_are_sound(step, false) && holds_all_of_its_parents(step);
    case STEP_COALESCE:
        return count == 1 && parents_are_sound(step, false);
    case STEP_GATHER:
        return count > 0 && parents_are_sound(step, step->flags & STEP_LOCAL);
    case STEP_STORED:
        return false;
    default:
        return count == 1 && parents_are_sound(step, true);
    }
}

static void find_starts(struct step *step) {
    uint64_t start = 0;

    vector_each (parent, &step->parents) {
        vector_push(&step->starts, start);
        start += (*parent)->partitions;
    }
}

static struct step_traits find_traits(const struct step *step) {
    enum step_kind kind = step->kind;

    return (struct step_traits){.per_record = kind == STEP_UNION || kind == STEP_CONTENDERS ||
                                              (kind >= STEP_MAP && kind <= STEP_FLAT_MAP_VALUES),
                                .renders_lines =
                                    kind == STEP_RENDER &&
                                    (step->option <= RENDER_JSONL || step->option == RENDER_BYTES),
                                .merges = step_kind_merges(kind),
                                .keeps_state = step->flags & (STEP_KEEPS_STATE | STEP_SHARES),
                                .sees_partition = step->flags & STEP_SEES_INDEX,
                                .has_effects = step->flags & (STEP_ACCUMULATES | STEP_VOLATILE)};
}

void step_seal(struct step *step, struct digest fingerprint, struct digest salt) {
    struct digest operation = digest_join_number(fingerprint, step->kind);

    operation = digest_join_number(operation, step->option);
    operation = digest_join_number(operation, step->flags);
    step->operation = digest_join(operation, salt);
    step->traits = find_traits(step);

    step->plan_digest = operation;
    if (step->source)
        step->plan_digest = digest_join(step->plan_digest, source_plan_digest(step->source));
    vector_each (literal, &step->literals)
        step->plan_digest = digest_join(step->plan_digest, literal->digest);
    vector_each (parent, &step->parents)
        step->plan_digest = digest_join(step->plan_digest, (*parent)->plan_digest);

    if (step->kind == STEP_UNION && !step->starts.count)
        find_starts(step);
}

bool step_is_stored(const struct step *step) {
    return step->kind == STEP_SCATTER || step_level(step) != STORAGE_NONE;
}

const char *step_title(const struct step *step) {
    while (!step_is_written(step) && step->parents.count)
        step = step->parents.items[0];
    return step_is_written(step) ? step->operator_name : "result";
}

void step_walk(struct step *const *roots, size_t count,
               bool (*stop)(const struct step *, const void *), const void *context,
               struct steps *order) {
    VECTOR(struct visit {
        struct step *step;
        size_t next_parent;
    })
    path = {0};
    struct map seen = {0};

    for (size_t root = 0; root < count || path.count;) {
        struct visit *top = path.count ? &vector_last(&path) : NULL;

        if (top &&
            (top->next_parent == top->step->parents.count || (stop && stop(top->step, context)))) {
            vector_push(&order->all, vector_pop(&path).step);
            continue;
        }

        struct step *next = top ? top->step->parents.items[top->next_parent++] : roots[root++];
        if (!map_get(&seen, map_key_address(next))) {
            map_put(&seen, map_key_address(next), next);
            vector_push(&path, (struct visit){next, 0});
        }
    }
    map_release(&seen, NULL);
    vector_release(&path);
}
