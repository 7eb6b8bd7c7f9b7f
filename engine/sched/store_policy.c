#include "sched/store_policy.h"

/* A plan digest outlasts appends, edits of later steps and the mount. */
static struct digest note_name(const struct step *step) {
    return digest_join_text(step->plan_digest, "readers");
}

/* Under the step's lock. */
static void recall(struct step *step, struct cache *notes) {
    struct store_note *note = &step->storing.note;
    struct buffer bytes = {0};

    if (!step->storing.is_recalled && cache_get_note(notes, note_name(step), true, &bytes) &&
        bytes.size == sizeof *note) {
        memcpy(note, bytes.data, sizeof *note);
        note->reason = MIN(note->reason, REASON_LOG);
    }
    step->storing.is_recalled = true;
    buffer_release(&bytes);
}

/* Adds to the step's note, which only ever learns, and gives the result. */
static struct store_note learn(struct step *step, struct store_note news, struct cache *notes) {
    step = step_owner(step);
    pthread_mutex_lock(&step->lock);
    recall(step, notes);

    struct store_note before = step->storing.note, note = before;
    if (!digest_known(note.reader))
        note.reader = news.reader;
    if (digest_known(news.reader) && !digest_equal(note.reader, news.reader))
        news.reason = MAX(news.reason, REASON_TWO_RESULTS);
    note.reason = MAX(note.reason, news.reason);
    note.clock = MAX(note.clock, news.clock);
    step->storing.note = note;
    pthread_mutex_unlock(&step->lock);

    if (!digest_equal(note.reader, before.reader) || note.reason != before.reason ||
        note.clock != before.clock)
        cache_put_note(notes, note_name(step), (struct slice){(char *)&note, sizeof note}, true);
    return note;
}

struct store_note store_note_of(struct step *step, struct cache *notes) {
    return learn(step, (struct store_note){0}, notes);
}

void store_note_outcome(struct step *step, enum store_outcome outcome) {
    struct step_storing *storing = &step_owner(step)->storing;

    if (outcome > storing->refusal)
        storing->refusal = outcome;
}

struct digest store_key(struct part part, const struct key_effort *effort) {
    struct digest key = key_content(part, effort);

    return digest_known(key) ? digest_join_text(key, "stored") : key;
}

void store_verify(struct part part, struct cache *cache) {
    struct digest key = store_key(part, &(struct key_effort){.notes = cache});

    blob_release(cache_get(cache, key, STORAGE_DISK, 0));
}

/* Lines are read as fast as any stored form of them, and Parquet is columns already. */
static bool does_work(const struct stage_node *node) {
    if (!stage_node_runs(node))
        return false;
    if (node->kind == STEP_FILES)
        return source_is_parsed(node->part.step->source);
    return node->kind == STEP_GATHER || digest_known(node->part.step->body);
}

static bool is_mere_name(const struct step *step) {
    return step->kind == STEP_UNION && step->parents.count == 1;
}

static bool gives_records(const struct step *step) {
    return step->traits.per_record || step->kind == STEP_PARTITIONS || step->kind == STEP_PRODUCT ||
           step->kind == STEP_COALESCE ||
           (step->kind == STEP_GATHER && !(step->flags & STEP_LOCAL)) ||
           (step->kind == STEP_FILES && source_is_parsed(step->source));
}

/* The engine's own steps have no script, and what a follower reads is never read again. */
static bool can_be_stored(struct step *step) {
    const struct step *owner = step_owner(step);

    if (!gives_records(owner) || !owner->script || owner->original ||
        (is_mere_name(owner) && !owner->is_result))
        return false;
    while (owner->level == STORAGE_NONE && !step_refuses_storing(owner)) {
        if (!is_mere_name(owner))
            return true;
        owner = owner->parents.items[0];
    }
    return false;
}

/* What a stage as a whole allows. */
struct survey {
    bool is_entangled; /* leaving a step out, or running it ahead of the next, could show */
    bool is_limited;   /* it wants only its first records */
    bool is_costly;    /* it reads an input or calls CPython */
};

static struct survey survey_stage(const struct stage *stage) {
    struct survey survey = {0};
    bool accumulates = false;

    vector_each (node, &stage->nodes) {
        const struct step *step = node->part.step;
        bool may_stop =
            node->kind == STEP_LIMIT || node->kind == STEP_PARTITIONS || node->kind == STEP_PRODUCT;

        if (!stage_node_runs(node) || store_is_apart(node->part))
            continue;
        survey.is_entangled |=
            (accumulates && may_stop) ||
            step->flags & (STEP_VOLATILE | STEP_SETS_CONTEXT | STEP_SEES_CLASS_STATE);
        survey.is_limited |= node->kind == STEP_LIMIT;
        survey.is_costly |= node->kind == STEP_FILES || step_calls_python(step);
        accumulates |= step->flags & STEP_ACCUMULATES;
    }
    return survey;
}

/* Renderings differ from piece to piece and from name to name, yet are one use. */
static struct digest name_of_reader(const struct step *reader) {
    return reader->kind == STEP_RENDER || reader->kind == STEP_COLUMNS ? map_key_text("file")
                                                                       : reader->plan_digest;
}

struct storing_rule {
    struct stage_rule rule;
    struct job *job;
    const struct key_effort *effort;
    struct survey survey;
    struct store_plan *plan;
    struct map shared; /* the steps that a later one may share objects with */
};

/* A step shares only with those of its own script. */
static void find_shared(struct storing_rule *storing, const struct stage *stage) {
    bool *is_shared = memory_new(stage->nodes.count, sizeof *is_shared);

    for (size_t number = stage->nodes.count; number--;) {
        const struct stage_node *node = &stage->nodes.items[number];
        struct step *step = node->part.step;

        if (is_shared[number])
            map_put(&storing->shared, map_key_address(step_owner(step)), step);
        for (size_t i = 0; i < node->edge_count; i++) {
            size_t input = stage->edges.items[node->first_edge + i];

            is_shared[input] |= (is_shared[number] || step->flags & STEP_SHARES) &&
                                stage->nodes.items[input].part.step->script == step->script;
        }
    }
    free(is_shared);
}

static void note_use(struct storing_rule *storing, struct step *step, struct digest reader) {
    if (!can_be_stored(step))
        return;

    const struct step *owner = step_owner(step);
    bool is_built_on = owner->is_result && owner->script != storing->job->evaluation->name;
    bool cache_lasts = storing->job->scheduler->options->ctl;
    enum store_reason reason = cache_lasts && step->flags & STEP_LOG_ENTRIES ? REASON_LOG
                               : is_built_on                                 ? REASON_BUILT_ON
                                                                             : REASON_NONE;
    learn(step, (struct store_note){reader, reason, 0}, storing->effort->notes);
}

/* From the root down, since a mere name passes its own reader on. */
static void note_uses(struct storing_rule *storing, const struct stage *stage) {
    struct digest *readers = memory_new(stage->nodes.count, sizeof *readers);

    readers[stage->nodes.count - 1] = map_key_text("driver");
    for (size_t number = stage->nodes.count; number--;) {
        const struct stage_node *node = &stage->nodes.items[number];
        struct step *step = node->part.step;

        if (digest_known(readers[number]))
            note_use(storing, step, readers[number]);
        for (size_t i = 0; stage_node_runs(node) && i < node->edge_count; i++)
            readers[stage->edges.items[node->first_edge + i]] =
                is_mere_name(step) ? readers[number] : name_of_reader(step);
    }
    free(readers);
}

static bool has_reason(const struct storing_rule *storing, struct step *step) {
    return store_note_has_reason(store_note_of(step, storing->effort->notes));
}

static bool may_be_in_cache(const struct storing_rule *storing, struct step *step) {
    return can_be_stored(step) && !map_get(&storing->shared, map_key_address(step_owner(step))) &&
           (step_owner(step)->is_result || has_reason(storing, step));
}

static bool find(struct storing_rule *storing, struct part part) {
    struct job *job = storing->job;
    struct digest key = store_key(part, storing->effort);
    enum storage_level level = STORAGE_MEMORY_AND_DISK | CACHE_SELF_CHECKING;
    struct blob *records = digest_known(key) ? result_cache_get(&job->scheduler->results, key,
                                                                level, job->evaluation, job->id)
                                             : NULL;

    if (records) {
        map_put(&storing->plan->found, part_address(part), records);
        job->stored_bytes += blob_size(records);
    }
    return records;
}

static enum supply choose(struct stage_rule *rule, struct part part) {
    struct storing_rule *storing = CONTAINER_OF(rule, struct storing_rule, rule);

    if (!may_be_in_cache(storing, part.step))
        return SUPPLY_COMPUTED;
    if (part_pieces(part).step != part.step)
        return has_reason(storing, part.step) ? SUPPLY_BY_PIECES : SUPPLY_COMPUTED;
    return find(storing, part) ? SUPPLY_STORED : SUPPLY_COMPUTED;
}

/* A job evicts nothing that it has used, so once that fills the cache, more would be thrown away.
 */
bool store_order_stands(const struct job *job, const struct stage *stage,
                        struct store_order order) {
    const struct engine_options *options = job->scheduler->options;
    enum store_outcome refusal =
        step_owner(stage->nodes.items[order.node].part.step)->storing.refusal;

    if (job->stored_bytes >= MAX(options->cache_memory, options->cache_disk) / 10 * 9)
        return false;
    return refusal == STORE_MADE || (refusal == STORE_NOT_SMALL && order.terms == STORE_IF_IT_PAYS);
}

/* Without a reason, it is a dataset's own records on their way to its file. */
static bool is_ordered(const struct storing_rule *storing, const struct stage *stage,
                       struct store_order *order) {
    const struct stage_node *node = &stage->nodes.items[order->node];

    if (!stage_node_runs(node) || !may_be_in_cache(storing, node->part.step) ||
        part_pieces(node->part).step != node->part.step)
        return false;

    order->terms = has_reason(storing, node->part.step) ? STORE_IF_IT_PAYS : STORE_IF_SMALL;
    return store_order_stands(storing->job, stage, *order) &&
           (order->terms == STORE_IF_IT_PAYS ||
            (storing->survey.is_costly && order->node + 2 == stage->nodes.count &&
             vector_last(&stage->nodes).kind == STEP_RENDER));
}

/* A step that only passes on what is stored beneath it is not stored again. */
static void give_orders(struct storing_rule *storing, const struct stage *stage) {
    bool *has_work = memory_new(stage->nodes.count, sizeof *has_work);

    for (size_t number = 0; number < stage->nodes.count; number++) {
        const struct stage_node *node = &stage->nodes.items[number];
        struct store_order order = {.node = number};

        has_work[number] = does_work(node);
        for (size_t i = 0; i < node->edge_count; i++)
            has_work[number] |= has_work[stage->edges.items[node->first_edge + i]];

        if (has_work[number] && is_ordered(storing, stage, &order)) {
            vector_push(&storing->plan->orders, order);
            has_work[number] = false;
        }
    }
    free(has_work);
}

static bool has_candidate(const struct storing_rule *storing, const struct stage *stage) {
    vector_each (node, &stage->nodes)
        if (may_be_in_cache(storing, node->part.step))
            return true;
    return false;
}

static bool remake(struct storing_rule *storing, struct stage *stage, struct error *error) {
    struct part root = vector_last(&stage->nodes).part;

    stage_release(stage);
    if (!stage_init(stage, root, &storing->rule, error))
        return false;

    storing->survey = survey_stage(stage);
    if (!storing->survey.is_limited)
        give_orders(storing, stage);
    return true;
}

bool store_plan_make(struct store_plan *plan, struct stage *stage, struct job *job,
                     const struct key_effort *effort, struct error *error) {
    struct storing_rule storing = {.rule = {job->scheduler->backend->is_stored, choose},
                                   .job = job,
                                   .effort = effort,
                                   .survey = survey_stage(stage),
                                   .plan = plan};

    *plan = (struct store_plan){0};
    if (storing.survey.is_entangled)
        return true;
    if (!storing.survey.is_limited && !store_is_apart(vector_last(&stage->nodes).part))
        note_uses(&storing, stage);
    find_shared(&storing, stage);

    bool made = !has_candidate(&storing, stage) || remake(&storing, stage, error);
    map_release(&storing.shared, NULL);
    return made;
}

/* Other inputs than files may be endless, and their reader would then wait for ever. */
static bool starts_from_files(const struct stage *stage) {
    return stage->nodes.items[0].kind == STEP_FILES;
}

/* A count that is never cached, and whose worker has not read the clock for other tasks. */
struct part store_part_apart(const struct stage *stage, struct store_order order, struct job *job) {
    static const struct derivation count = {
        .kind = STEP_COUNT, .flags = STEP_VOLATILE, .level = STORAGE_MEMORY};
    struct part part = stage->nodes.items[order.node].part;

    if (!starts_from_files(stage) || store_is_apart(vector_last(&stage->nodes).part) ||
        store_note_of(part.step, job->scheduler->results.cache).clock != CLOCK_READ_LATER)
        return (struct part){0};
    return (struct part){evaluation_derive(job->evaluation, part.step, count), part.partition};
}

/* Nobody knows which function has read the clock. The last that could is the first guess, and if
 * the step before it then proves to expire as well, the guess moves down. */
static struct step *guess_step_before_clock(const struct stage *stage, struct cache *notes) {
    for (size_t number = stage->nodes.count; number--;) {
        const struct stage_node *node = &stage->nodes.items[number];

        if (!stage_node_runs(node) || !step_calls_python(node->part.step) || node->edge_count != 1)
            continue;

        struct step *input = node->part.step->parents.items[0];
        while (is_mere_name(input))
            input = input->parents.items[0];
        if (can_be_stored(input) && store_note_of(input, notes).clock != CLOCK_READ_WITHIN)
            return input;
    }
    return NULL;
}

void store_note_expiry(const struct stage *stage, const struct store_plan *plan,
                       struct cache *notes) {
    struct part root = vector_last(&stage->nodes).part;
    struct store_note later = {.clock = CLOCK_READ_LATER};

    if (store_is_apart(root))
        learn(root.step->parents.items[0], (struct store_note){.clock = CLOCK_READ_WITHIN}, notes);
    if (!starts_from_files(stage))
        return;

    vector_each (order, &plan->orders)
        if (order->terms == STORE_IF_IT_PAYS &&
            learn(stage->nodes.items[order->node].part.step, later, notes).clock == later.clock)
            return;

    struct step *guess = guess_step_before_clock(stage, notes);
    if (guess)
        learn(guess, later, notes);
}

static void release_records(void *blob) {
    blob_release(blob);
}

void store_plan_release(struct store_plan *plan) {
    map_release(&plan->found, release_records);
    vector_release(&plan->orders);
}
