#include "dataset/increment.h"

#include "dataset/view.h"
#include "graph/stand_in.h"

enum {
    CHUNK_BYTES = 1 << 20
};

void history_release(struct history *history) {
    vector_each (positions, &history->inputs)
        read_positions_release(positions);
    vector_release(&history->inputs);
    buffer_release(&history->render_body);
    *history = (struct history){0};
}

/* Equal plans are walked in the same order, so the Nth input of one is the Nth of the next. */
struct unread_rule {
    struct stand_in_rule rule;
    struct history *history;
    size_t inputs;
};

/* A function of a whole partition gets the new records as a partition of their own. */
static bool needs_no_other_records(const struct step *step) {
    return !(step->flags & (STEP_SEES_INDEX | STEP_FIRST_PART)) &&
           (step->kind == STEP_UNION || step->kind == STEP_PARTITIONS || step_renders_lines(step) ||
            (step->kind >= STEP_MAP && step->kind <= STEP_FLAT_MAP_VALUES));
}

/* Partitions that are read side by side stay in step only if they are of the very same lines. */
static bool stays_in_step(const struct unread_rule *unread) {
    bool pairs = false, has_several = unread->inputs > 1;

    vector_each (step, &unread->rule.made.all) {
        pairs |= (*step)->kind == STEP_PARTITIONS && (*step)->parents.count > 1;
        has_several |= (*step)->kind == STEP_LITERAL ||
                       ((*step)->kind == STEP_UNION && (*step)->parents.count > 1);
    }
    return !pairs || !has_several;
}

static struct step *read_what_is_new(struct stand_in_rule *rule, struct step *step) {
    struct unread_rule *unread = CONTAINER_OF(rule, struct unread_rule, rule);
    struct history *history = unread->history;

    if (step->kind == STEP_LITERAL)
        return stand_in_for_input(rule, step, NULL);
    if (step->kind != STEP_FILES || !source_is_live(step->source))
        return NULL;

    if (unread->inputs == history->inputs.count)
        vector_push(&history->inputs, (struct read_positions){0});
    return stand_in_for_input(
        rule, step, read_positions_advance(&history->inputs.items[unread->inputs++], step->source));
}

/* A rendering of the records that are new, or NULL if the step is not one that grows. */
static struct step *render_unread(struct history *history, struct evaluation *evaluation,
                                  struct step *step) {
    struct unread_rule unread = {{needs_no_other_records, read_what_is_new, {{0}}}, history, 0};
    struct step *render =
        stand_in_make(evaluation_derive(evaluation, step, history->render), &unread.rule);

    /* A script that gives only literals, such as what it has collected, has no lines to go by. */
    if (!unread.inputs || !stays_in_step(&unread))
        render = NULL;

    vector_each (made, &unread.rule.made.all)
        evaluation_add_step(evaluation, *made);
    vector_release(&unread.rule.made.all);
    return render;
}

/* A CSV file has no rendering until it has a record. */
static bool start_growing(struct history *history, const struct layout *layout) {
    const struct step *render = layout->render;
    struct evaluation *evaluation = layout->version->evaluation;
    struct slice body = {0};
    struct error ignored;

    if (layout->content.kind != CONTENT_DATA || !render || !step_renders_lines(render))
        return false;
    if (digest_known(render->body) && evaluation_fetch(evaluation, render->body, &body, &ignored))
        buffer_append(&history->render_body, body.data, body.size);

    struct step *records = render->parents.items[0];
    history->plan = records->plan_digest;
    history->render = (struct derivation){.kind = STEP_RENDER,
                                          .option = render->option,
                                          .flags = render->flags,
                                          .body = buffer_slice(&history->render_body)};
    return render_unread(history, evaluation, records);
}

/* Reads the view on from `*offset`, as far as `end` or its own end. */
static bool hash_until(struct view *view, uint64_t *offset, uint64_t end, struct hasher *hasher,
                       struct waiter *waiter, struct error *error) {
    for (size_t got = 1; got && *offset < end; *offset += got) {
        struct chunk chunk;

        if (!view_read(view, *offset, MIN(end - *offset, CHUNK_BYTES), &chunk, waiter, error))
            return false;
        got = chunk.bytes.size;
        hasher_add(hasher, chunk.bytes.data, got);
        chunk_release(&chunk);
    }
    return true;
}

/* Makes the view's the last result, and says whether it starts with the one before. */
static bool take_result(struct history *history, struct view *view, bool *extends,
                        struct waiter *waiter, struct error *error) {
    struct hasher *hasher = hasher_new();
    uint64_t size = 0;

    bool read = hash_until(view, &size, history->size, hasher, waiter, error);
    *extends = size == history->size && digest_equal(hasher_digest(hasher), history->digest);

    read = read && hash_until(view, &size, UINT64_MAX, hasher, waiter, error);
    if (read) {
        history->size = size;
        history->digest = hasher_digest(hasher);
    }
    hasher_free(hasher);
    return read;
}

bool history_start(struct history *history, struct view *view, struct waiter *waiter,
                   struct error *error) {
    bool extends;

    history_release(history);
    history->grows = start_growing(history, view_layout(view));
    return history->grows || take_result(history, view, &extends, waiter, error);
}

static bool has_shuffle(const struct resolved_target *resolved) {
    struct steps lineage = {0};
    bool found = false;

    resolved_target_walk(resolved, NULL, NULL, &lineage);
    vector_each (step, &lineage.all)
        found |= (*step)->kind == STEP_GATHER;
    vector_release(&lineage.all);
    return found;
}

static bool advance_changing(struct history *history, struct view *view,
                             struct increment *increment, struct waiter *waiter,
                             struct error *error) {
    uint64_t given = history->size;
    bool extends;

    bool read = take_result(history, view, &extends, waiter, error);
    if (!read || (extends && history->size == given)) {
        view_close(view);
        return read;
    }

    /* A first result is whole in any case, and may show that the dataset grows after all. */
    if (extends && given && !has_shuffle(view_target(view)))
        *increment = (struct increment){view, given, false};
    else
        *increment = (struct increment){view, 0, true};
    return true;
}

bool history_advance(struct history *history, struct view *view, struct increment *increment,
                     struct waiter *waiter, struct error *error) {
    const struct resolved_target *resolved = view_target(view);
    struct step *records = resolved_target_lines(resolved);

    *increment = (struct increment){0};
    if (!history->grows)
        return advance_changing(history, view, increment, waiter, error);

    /* The plan moves when functions hold what an action gave, and then old records may differ. */
    struct step *render = digest_equal(records->plan_digest, history->plan)
                              ? render_unread(history, resolved->version->evaluation, records)
                              : NULL;
    if (render)
        view_show(view, render);
    *increment = (struct increment){view, 0, !render};
    return true;
}
