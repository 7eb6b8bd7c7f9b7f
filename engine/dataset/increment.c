#include "dataset/increment.h"

#include "base/assertion.h"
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
    watchlist_free(history->side_files);
    if (history->given)
        hasher_free(history->given);
    *history = (struct history){0};
}

void history_rest(struct history *history) {
    vector_each (positions, &history->inputs)
        read_positions_commit(positions);
}

void history_undo(struct history *history) {
    if (history->state != HISTORY_GROWS)
        history_release(history);
    vector_each (positions, &history->inputs)
        read_positions_undo(positions);
}

/* A function of a whole partition gets the new records as a partition of their own. */
static bool needs_no_other_records(const struct step *step) {
    struct step_traits traits = step->traits;

    return !traits.keeps_state && !traits.sees_partition &&
           (traits.per_record || traits.renders_lines || step->kind == STEP_PARTITIONS);
}

/*
 * Appends the steps of files beneath a step that grows, and none for any other. Equal plans are
 * walked in the same order, so the Nth input of one is the Nth of the next.
 */
static void list_inputs(struct step *records, struct steps *inputs) {
    struct steps lineage = {0};
    bool grows = true, pairs = false, has_several = false;

    step_walk(&records, 1, NULL, NULL, &lineage);
    vector_each (each, &lineage.all) {
        struct step *step = *each;

        if (step->kind == STEP_FILES)
            vector_push(&inputs->all, step);
        else if (step->kind != STEP_LITERAL)
            grows &= needs_no_other_records(step) && !(step->flags & STEP_FIRST_PART);
        pairs |= step->kind == STEP_PARTITIONS && step->parents.count > 1;
        has_several |= inputs->all.count > 1 || step->kind == STEP_LITERAL ||
                       (step->kind == STEP_UNION && step->parents.count > 1);
    }
    vector_release(&lineage.all);

    /* Partitions that are read side by side stay in step only if they are of the same lines. */
    if (!grows || (pairs && has_several))
        vector_release(&inputs->all);
}

struct streaming *increment_find_streaming(const struct resolved_target *resolved,
                                           struct content content) {
    struct streaming *streaming = streaming_new(false);
    struct steps inputs = {0};

    if (content.kind == CONTENT_DATA)
        list_inputs(resolved_target_lines(resolved), &inputs);

    bool grows = inputs.all.count;
    vector_each (input, &inputs.all)
        grows &= streaming_add(streaming, (*input)->source);
    vector_release(&inputs.all);
    if (grows)
        return streaming;
    streaming_release(streaming);
    return NULL;
}

/* Those of a view whose version streams them, if its dataset grows. */
static struct steps streamed_inputs(const struct view *view) {
    const struct resolved_target *resolved = view_target(view);
    const struct streaming *streaming = resolved->version->followed;
    struct steps inputs = {0};
    bool are_live = streaming && !streaming->is_all;

    list_inputs(resolved_target_lines(resolved), &inputs);
    vector_each (input, &inputs.all)
        are_live &= source_is_live((*input)->source);
    if (!are_live)
        vector_release(&inputs.all);
    return inputs;
}

struct unread_rule {
    struct stand_in_rule rule;
    struct map sources; /* of the unread records, by their steps */
    bool is_edited;
};

static struct step *read_what_is_new(struct stand_in_rule *rule, struct step *step) {
    struct unread_rule *unread = CONTAINER_OF(rule, struct unread_rule, rule);
    struct source *source = map_get(&unread->sources, map_key_address(step));

    ASSERT(source || step->kind == STEP_LITERAL);
    return stand_in_for_input(rule, step, source);
}

static bool find_unread(struct history *history, const struct steps *inputs,
                        struct evaluation *evaluation, int64_t time, struct unread_rule *rule,
                        struct error *error) {
    ASSERT(inputs->all.count == history->inputs.count);
    for (size_t i = 0; i < inputs->all.count && !rule->is_edited; i++) {
        struct step *step = inputs->all.items[i];
        struct unread unread;

        if (!read_positions_advance(&history->inputs.items[i], step->source, time,
                                    evaluation->watch, &unread, error))
            return false;
        if (unread.others)
            evaluation_add_source(evaluation, unread.others);
        if (unread.records)
            map_put(&rule->sources, map_key_address(step), unread.records);
        rule->is_edited = unread.is_edited;
    }
    return true;
}

/* It has moved before, or is made by a script that reads the clock. */
static bool may_plan_move(const struct history *history, struct version *version,
                          struct digest plan) {
    return version_expiry(version) ||
           (history->state == HISTORY_GROWS && !digest_equal(history->plan, plan));
}

/* The files are held from now on, since they may be rotated while the result is being read. */
static bool begin(struct history *history, struct view *view, int64_t time, struct error *error) {
    const struct resolved_target *resolved = view_target(view);
    struct engine *engine = resolved->version->engine;
    struct history begun = {HISTORY_BEGUN, .plan = resolved_target_lines(resolved)->plan_digest};
    struct steps inputs = streamed_inputs(view);
    struct unread_rule unread = {0};

    for (size_t i = 0; i < inputs.all.count; i++)
        vector_push(&begun.inputs, (struct read_positions){.store = &engine->scheduler.live,
                                                           .folder = engine->options->source});

    if (inputs.all.count && may_plan_move(history, resolved->version, begun.plan))
        begun.given = hasher_new();

    bool found = find_unread(&begun, &inputs, resolved->version->evaluation, time, &unread, error);
    history_release(found ? history : &begun);
    if (found)
        *history = begun;
    map_release(&unread.sources, NULL);
    vector_release(&inputs.all);
    return found;
}

/* A CSV file has no rendering until it has a record. */
static bool start_growing(struct history *history, const struct layout *layout) {
    const struct step *render = layout->render;
    struct slice body = {0};
    struct error ignored;

    if (!history->inputs.count || !render || !render->traits.renders_lines)
        return false;
    if (digest_known(render->body) &&
        evaluation_fetch(layout->version->evaluation, render->body, &body, &ignored))
        buffer_append(&history->render_body, body.data, body.size);

    history->render = (struct derivation){.kind = STEP_RENDER,
                                          .option = render->option,
                                          .flags = render->flags,
                                          .body = buffer_slice(&history->render_body)};
    history->side_files = watchlist_new();
    return true;
}

/*
 * Makes the view show the new records, unless old ones may differ. They may when the plan has
 * moved, as it does if functions hold what an action gave, and when a side file or an input was
 * edited.
 */
static bool show_unread(struct history *history, struct view *view, int64_t time, bool *is_shown,
                        struct error *error) {
    struct evaluation *evaluation = view_target(view)->version->evaluation;
    struct step *records = resolved_target_lines(view_target(view));
    struct unread_rule unread = {.rule = {needs_no_other_records, read_what_is_new, {{0}}}};
    struct steps inputs = streamed_inputs(view);

    bool goes_on = inputs.all.count && digest_equal(records->plan_digest, history->plan) &&
                   watchlist_current(history->side_files);
    bool good = !goes_on || find_unread(history, &inputs, evaluation, time, &unread, error);

    *is_shown = good && goes_on && !unread.is_edited;
    if (*is_shown)
        view_show(view, stand_in_make(evaluation_derive(evaluation, records, history->render),
                                      &unread.rule));
    else
        history_undo(history);

    vector_each (made, &unread.rule.made.all)
        evaluation_add_step(evaluation, *made);
    vector_release(&unread.rule.made.all);
    map_release(&unread.sources, NULL);
    vector_release(&inputs.all);
    return good;
}

/* sc.logFile cannot tell the format of a log that rotation has just left empty. */
static bool awaits_first_line(const struct history *history, const struct view *view) {
    struct steps inputs = streamed_inputs(view);
    bool awaits =
        inputs.all.count &&
        !digest_equal(resolved_target_lines(view_target(view))->plan_digest, history->plan);

    vector_each (input, &inputs.all)
        awaits &= !source_size((*input)->source);
    vector_release(&inputs.all);
    return awaits;
}

/* Reads the view on from `*offset`, as far as `end` or its own end. */
static bool hash_until(struct view *view, uint64_t *offset, uint64_t end, struct hasher *hasher,
                       struct waiter *waiter, struct error *error) {
    for (size_t got = 1; got && *offset < end; *offset += got) {
        struct held_bytes chunk;

        if (!view_read(view, *offset, MIN(end - *offset, CHUNK_BYTES), &chunk, waiter, error))
            return false;
        got = chunk.bytes.size;
        hasher_add(hasher, chunk.bytes.data, got);
        held_bytes_release(&chunk);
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

static void keep_side_files(struct history *history, const struct view *view) {
    struct buffer encoded = {0};

    watchlist_encode(view_target(view)->version->evaluation->readings, &encoded);
    watchlist_apply(history->side_files, buffer_slice(&encoded));
    buffer_release(&encoded);
}

static bool keep_given(struct history *history, struct view *view, struct waiter *waiter,
                       struct error *error) {
    if (!hash_until(view, &history->hashed, UINT64_MAX, history->given, waiter, error))
        return false;
    history->size += history->hashed;
    history->digest = hasher_digest(history->given);
    history->hashed = 0;
    return true;
}

bool history_settle(struct history *history, struct view *view, struct waiter *waiter,
                    struct error *error) {
    bool extends;

    ASSERT(history->state != HISTORY_EMPTY);
    if (history->state == HISTORY_BEGUN && start_growing(history, view_layout(view)))
        history->state = HISTORY_GROWS;
    if (history->state == HISTORY_GROWS)
        keep_side_files(history, view);
    if (history->state != HISTORY_BEGUN)
        return history->state != HISTORY_GROWS || !history->given ||
               keep_given(history, view, waiter, error);

    if (!take_result(history, view, &extends, waiter, error))
        return false;
    history->state = HISTORY_CHANGES;
    return true;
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

/* Leaves the increment whole, or makes it the rest of the last result, or nothing. */
static bool compare_results(struct history *history, struct increment *increment,
                            struct waiter *waiter, struct error *error) {
    struct history compared = {.size = history->size, .digest = history->digest};
    struct view *view = increment->view;
    bool extends;

    if (!take_result(&compared, view, &extends, waiter, error))
        return false;
    if (extends && compared.size == history->size) {
        *increment = (struct increment){0};
    } else if (extends && history->size && !has_shuffle(view_target(view))) {
        /* A first result is whole in any case, and may show that the dataset grows after all. */
        *increment = (struct increment){view, history->size, false};
        history->size = compared.size;
        history->digest = compared.digest;
    }
    return true;
}

/* A dataset that grows starts again, but in silence if it starts with all that was given. */
static bool start_again(struct history *history, struct increment *increment, int64_t time,
                        struct waiter *waiter, struct error *error) {
    struct history compared = {.size = history->size, .digest = history->digest};
    bool extends = false;

    if (history->given && !take_result(&compared, increment->view, &extends, waiter, error))
        return false;
    if (extends && history->size)
        *increment = (struct increment){increment->view, history->size, false};
    if (extends && !compared.size)
        increment->is_whole = false;
    return begin(history, increment->view, time, error);
}

bool history_advance(struct history *history, struct view *view, int64_t time,
                     struct increment *increment, struct waiter *waiter, struct error *error) {
    bool good = true, is_shown = false;

    ASSERT(history->state != HISTORY_BEGUN);
    history_rest(history);
    *increment = (struct increment){view, 0, true};
    if (history->state != HISTORY_GROWS) {
        good = (history->state == HISTORY_EMPTY ||
                compare_results(history, increment, waiter, error)) &&
               (!increment->is_whole || begin(history, view, time, error));
    } else if (awaits_first_line(history, view)) {
        *increment = (struct increment){0};
    } else {
        good = show_unread(history, view, time, &is_shown, error);
        increment->is_whole = !is_shown;
        good = good && (is_shown || start_again(history, increment, time, waiter, error));
    }

    if (!good || !increment->view)
        view_close(view);
    return good;
}
