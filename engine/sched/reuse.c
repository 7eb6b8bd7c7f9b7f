#include "sched/reuse.h"

#include "graph/stand_in.h"
#include "reader/mark.h"
#include "source/splits/split_probe.h"

enum {
    /* A split's task may run after its neighbour's has left newer marks, and need the older. */
    GENERATIONS = 2,
    PLACES = 3 /* its own, and those of its neighbours */
};

/* An earlier output of the same steps, over nearby bytes of what seems to be the same text. */
struct candidate {
    struct buffer note;
    struct digest key;
    struct split_extent split;
    VECTOR(struct mark) marks;
    size_t next;   /* the first mark that may still be of use */
    size_t number; /* among the earlier outputs, plus one, once it is known to hold */
};

struct planner {
    struct reuse *reuse;
    const struct task *task;
    struct split_probe probe;
    bool merges;
    uint64_t spacing; /* of marks */
    struct candidate candidates[PLACES * GENERATIONS];
};

static struct result_cache *results_of(const struct task *task) {
    return &task->job->scheduler->results;
}

/* Stands for what the stage does to its split. Zero unless it takes the records one at a time. */
static struct digest digest_steps(const struct stage *stage) {
    const struct step *root = vector_last(&stage->nodes).part.step;
    bool is_placed = root->kind == STEP_SCATTER && root->option == SHUFFLE_PLACE;
    struct digest digest = digest_join_number(map_key_text("marks"), is_placed ? root->gathers : 0);

    vector_each (node, &stage->nodes) {
        const struct step *step = node->part.step;
        bool suits =
            node == stage->nodes.items
                ? step->kind == STEP_FILES
                : step_is_per_record(step) ||
                      (step == root && (root->traits.merges || root->traits.renders_lines ||
                                        root->kind == STEP_LIMIT));

        if (node->stored || !suits || step_needs_its_partitions(step))
            return (struct digest){0};
        digest = digest_join(digest, step->operation);
    }
    return digest;
}

static struct digest record_name(struct digest steps, struct part split, int neighbour) {
    return digest_join(steps, split_place_in_text(split.step->source, split.partition, neighbour));
}

static bool load(struct candidate *candidate, struct cache *notes, struct digest name) {
    if (!cache_get_note(notes, name, true, &candidate->note))
        return false;

    struct wire in = wire_over(buffer_slice(&candidate->note));
    candidate->key = wire_digest(&in);
    candidate->split.key = wire_digest(&in);
    candidate->split.begin = wire_number(&in);
    candidate->split.end = wire_number(&in);
    candidate->split.is_closed = wire_number(&in);
    for (struct mark mark; wire_has_more(&in) && mark_take(&mark, &in);)
        vector_push(&candidate->marks, mark);
    return true;
}

static bool load_candidates(struct planner *planner, struct digest steps) {
    static const int neighbours[PLACES] = {0, -1, 1};
    struct candidate *candidate = planner->candidates;
    bool found = false;

    for (size_t place = 0; place < (planner->merges ? 1 : PLACES); place++) {
        struct digest name = record_name(steps, planner->reuse->split, neighbours[place]);

        for (uint64_t age = 0; age < GENERATIONS; age++)
            found |=
                load(candidate++, results_of(planner->task)->cache, digest_join_number(name, age));
    }

    /* What was computed before, and then dropped or lost, is computed from its input again. */
    struct digest key =
        source_key(planner->reuse->split.step->source, planner->reuse->split.partition);
    bool is_lost = digest_known(key) && digest_equal(key, planner->candidates[0].split.key);
    for (size_t i = 0; is_lost && i < COUNT_OF(planner->candidates); i++)
        planner->candidates[i].marks.count = 0;
    return found && !is_lost;
}

/* Whether the candidate's next mark that starts at `position` or later may be copied. */
static bool offers(struct candidate *candidate, const struct planner *planner, uint64_t position) {
    const struct split *split = &planner->probe.split;
    const struct mark *marks = candidate->marks.items;

    /* What lies before its first is not vouched for, so a record may no longer start there. */
    while (candidate->next < candidate->marks.count &&
           (marks[candidate->next].begin < position ||
            (candidate->next == 0 && marks[0].begin != split->begin)))
        candidate->next++;
    if (candidate->next == candidate->marks.count)
        return false;

    uint64_t end = marks[candidate->next].end;
    bool is_whole = candidate->split.is_closed || end < candidate->split.end;
    return end == split->end || (end < split->end && is_whole);
}

/* Whether its output is still cached, and the file still has the bytes that it was made from. */
static bool holds(struct candidate *candidate, struct planner *planner) {
    if (candidate->number)
        return true;

    const struct task *task = planner->task;
    struct blob *output = result_cache_borrow(results_of(task), candidate->key, task_level(task),
                                              task->job->evaluation);
    if (output &&
        digest_equal(candidate->split.key, split_probe_key(&planner->probe, candidate->split.begin,
                                                           candidate->split.end))) {
        vector_push(&planner->reuse->earlier, output);
        candidate->number = planner->reuse->earlier.count;
        return true;
    }
    blob_release(output);
    candidate->next = candidate->marks.count;
    return false;
}

/* The candidate whose next mark is the nearest, and among equals the newest; NULL if none has one.
 */
static struct candidate *choose(struct planner *planner, uint64_t position) {
    for (;;) {
        struct candidate *best = NULL;

        for (size_t i = 0; i < COUNT_OF(planner->candidates); i++) {
            struct candidate *other = &planner->candidates[i];

            if (offers(other, planner, position) &&
                (!best ||
                 other->marks.items[other->next].begin < best->marks.items[best->next].begin))
                best = other;
        }
        if (!best || holds(best, planner))
            return best;
    }
}

static void put_range(struct planner *planner, size_t earlier, const struct mark *mark) {
    wire_put_number(&planner->reuse->ranges, earlier);
    mark_put(mark, &planner->reuse->ranges);
}

static bool put_unread(struct planner *planner, uint64_t begin, uint64_t end) {
    struct error ignored;

    for (uint64_t next; begin < end; begin = next) {
        next = end;
        if (end - begin > planner->spacing &&
            !split_probe_next_record(&planner->probe, begin, begin + planner->spacing, &next,
                                     &ignored))
            return false;
        next = MIN(next, end);
        put_range(planner, 0, &(struct mark){.begin = begin, .end = next, .diagnostics = {"", 0}});
    }
    return true;
}

static bool put_ranges(struct planner *planner) {
    const struct split *split = &planner->probe.split;
    uint64_t position = split->begin;

    wire_put_number(&planner->reuse->ranges, planner->spacing);
    for (struct candidate *best; position < split->end && (best = choose(planner, position));) {
        const struct mark *mark = &best->marks.items[best->next++];

        if (!put_unread(planner, position, mark->begin))
            return false;
        put_range(planner, best->number, mark);
        position = mark->end;
        if (planner->merges)
            break;
    }
    return put_unread(planner, position, split->end);
}

/* A failure is left for the task to meet, which then says why. */
static bool plan_ranges(struct planner *planner, bool is_settled) {
    struct reuse *reuse = planner->reuse;
    struct error ignored;

    if (!split_probe_open(&planner->probe, reuse->split.step->source, reuse->split.partition,
                          &ignored))
        return false;

    planner->spacing =
        planner->merges || is_settled ? UINT64_MAX : split_probe_spacing(&planner->probe);
    reuse->extent = (struct split_extent){.begin = planner->probe.split.begin,
                                          .end = planner->probe.split.end,
                                          .is_closed = split_probe_is_closed(&planner->probe)};
    bool planned = planner->probe.split.begin < planner->probe.split.end && put_ranges(planner);
    split_probe_close(&planner->probe);

    /* A worker that skips bytes cannot hash them. */
    return planned && (!reuse->earlier.count ||
                       source_hash(reuse->split.step->source, reuse->split.partition, &ignored));
}

void reuse_plan(struct reuse *reuse, const struct task *task, bool may_copy) {
    struct digest steps = digest_steps(&task->stage);
    struct part split = task->stage.nodes.items[0].part;

    if (!digest_known(steps) || !split_has_ranges(split.step->source, split.partition))
        return;

    struct planner planner = {reuse, task, .merges = task->part.step->traits.merges};
    bool is_settled = split_is_settled(split.step->source, split.partition);

    reuse->split = split;
    reuse->name = is_settled ? (struct digest){0} : record_name(steps, split, 0);
    bool has_candidates = may_copy && load_candidates(&planner, steps);
    if ((has_candidates || !is_settled) && !plan_ranges(&planner, is_settled))
        reuse_release(reuse);

    for (size_t i = 0; i < COUNT_OF(planner.candidates); i++) {
        buffer_release(&planner.candidates[i].note);
        vector_release(&planner.candidates[i].marks);
    }
}

void reuse_hash_split(const struct reuse *reuse) {
    struct error ignored;

    if (digest_known(reuse->name) && reuse->marks.size)
        source_hash(reuse->split.step->source, reuse->split.partition, &ignored);
}

void reuse_remember(const struct reuse *reuse, const struct task *task, struct digest key) {
    struct cache *notes = results_of(task)->cache;
    struct buffer note = {0};

    if (!digest_known(reuse->name) || !reuse->marks.size)
        return;
    if (cache_get_note(notes, digest_join_number(reuse->name, 0), true, &note))
        cache_put_note(notes, digest_join_number(reuse->name, 1), buffer_slice(&note), false);

    note.size = 0;
    wire_put_digest(&note, key);
    wire_put_digest(&note, source_key(reuse->split.step->source, reuse->split.partition));
    wire_put_number(&note, reuse->extent.begin);
    wire_put_number(&note, reuse->extent.end);
    wire_put_number(&note, reuse->extent.is_closed);
    buffer_append(&note, reuse->marks.data, reuse->marks.size);
    cache_put_note(notes, digest_join_number(reuse->name, 0), buffer_slice(&note), true);
    buffer_release(&note);
}

void reuse_release(struct reuse *reuse) {
    vector_each (output, &reuse->earlier)
        blob_release(*output);
    vector_release(&reuse->earlier);
    buffer_release(&reuse->ranges);
    buffer_release(&reuse->marks);
    *reuse = (struct reuse){0};
}
