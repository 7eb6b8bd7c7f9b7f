#include "graph/partition_key.h"

#include "graph/part.h"

/* Large files are those with a head digest. Only their notes are worth a file on the disk. */
static bool is_large(struct part split) {
    return digest_known(source_head_digest(split.step->source, split.partition));
}

/* One for each place in a file, so that a growing file does not leave one for each length. */
struct split_note {
    struct digest identity, key;
};

void key_remember_split(struct part split, struct cache *notes) {
    struct source *source = split.step->source;
    struct split_note note = {source_identity(source, split.partition),
                              source_key(source, split.partition)};
    struct digest place = source_place_in_text(source, split.partition);

    if (!digest_known(note.key))
        return;
    cache_put_note(notes, source_place_in_file(source, split.partition),
                   (struct slice){(const char *)&note, sizeof note}, is_large(split));
    if (digest_known(place))
        cache_put_note(notes, place, slice_of(""), true);
}

void key_forget_split(struct part split, struct cache *notes) {
    cache_put_note(notes, source_place_in_file(split.step->source, split.partition), slice_of(""),
                   is_large(split));
}

static bool recall_split(struct part split, struct cache *notes) {
    struct source *source = split.step->source;
    struct buffer bytes = {0};
    struct split_note note = {0};

    if (cache_get_note(notes, source_place_in_file(source, split.partition), is_large(split),
                       &bytes) &&
        bytes.size == sizeof note)
        memcpy(&note, bytes.data, sizeof note);

    bool found = digest_equal(note.identity, source_identity(source, split.partition));
    if (found)
        source_learn(source, split.partition, note.key);
    buffer_release(&bytes);
    return found;
}

/* Whether the file was met before this step met it. The first answer stands for all its splits. */
static bool file_was_met(struct part split, struct cache *notes) {
    static char met, new;
    struct step *step = split.step;
    struct digest head_digest = source_head_digest(step->source, split.partition);

    pthread_mutex_lock(&step->lock);
    char *answer = map_get(&step->files_met, head_digest);
    if (!answer) {
        struct buffer note = {0};

        answer = cache_get_note(notes, head_digest, true, &note) ? &met : &new;
        if (answer == &new)
            cache_put_note(notes, head_digest, slice_of(""), true);
        map_put(&step->files_met, head_digest, answer);
        buffer_release(&note);
    }
    pthread_mutex_unlock(&step->lock);
    return answer == &met;
}

/* Blocks are met one by one, so that those which nobody has read are not decompressed to be hashed.
 */
static bool was_met(struct part split, struct cache *notes) {
    struct digest place = source_place_in_text(split.step->source, split.partition);
    struct buffer note = {0};
    bool met = digest_known(place) ? cache_get_note(notes, place, true, &note)
                                   : file_was_met(split, notes);

    buffer_release(&note);
    return met;
}

static bool is_worth_hashing(struct part split, const struct key_effort *effort) {
    if (digest_known(source_key(split.step->source, split.partition)) ||
        recall_split(split, effort->notes) || (effort->waiter && effort->waiter->interrupted))
        return false;
    return !is_large(split) || (effort->threads && was_met(split, effort->notes));
}

/* A failure leaves the key unknown, and the task that then reads the split reports it. */
static void hash_split(struct part split, const struct key_effort *effort) {
    struct error ignored;

    if (source_hash(split.step->source, split.partition, &ignored))
        key_remember_split(split, effort->notes);
}

struct sweep {
    struct step *step;
    const struct key_effort *effort;
    _Atomic uint64_t next;
};

static void *sweep_splits(void *argument) {
    struct sweep *sweep = argument;

    for (uint64_t index; (index = sweep->next++) < sweep->step->partitions;) {
        struct part split = {sweep->step, index};

        if (is_worth_hashing(split, sweep->effort))
            hash_split(split, sweep->effort);
    }
    return NULL;
}

static void hash_from(struct part first, const struct key_effort *effort) {
    struct sweep sweep = {first.step, effort, first.partition};
    VECTOR(pthread_t) helpers = {0};
    pthread_t helper;

    while (helpers.count + 1 < effort->threads &&
           pthread_create(&helper, NULL, sweep_splits, &sweep) == 0)
        vector_push(&helpers, helper);
    sweep_splits(&sweep);
    vector_each (started, &helpers)
        pthread_join(*started, NULL);
    vector_release(&helpers);
}

/* A shuffle needs every split, so beneath one they are hashed together, on all cores. */
static struct digest key_of_split(struct part split, const struct key_effort *effort,
                                  bool shuffled) {
    if (is_worth_hashing(split, effort)) {
        if (shuffled && is_large(split))
            hash_from(split, effort);
        else
            hash_split(split, effort);
    }
    return source_key(split.step->source, split.partition);
}

/* All that a part depends on, but for its inputs. */
static struct digest own_digest(struct part part) {
    const struct step *step = part.step;
    struct digest digest = step->operation;

    if (part.partition == PART_ALL)
        return digest_join_number(digest, PART_ALL);

    /* Equal literal partitions stay apart: they often only count a random experiment's rounds. */
    if (step->kind == STEP_LITERAL)
        digest = digest_join_number(
            digest_join(digest, step->literals.items[part.partition].digest), part.partition);
    if (step->kind == STEP_SCATTER &&
        (step->option == SHUFFLE_PLACE || step->option == SHUFFLE_SPREAD))
        digest = digest_join_number(digest_join_number(digest, step->gathers),
                                    step->option == SHUFFLE_SPREAD ? part.partition : 0);
    if (step->flags & STEP_SEES_INDEX || (step->kind == STEP_GATHER && !(step->flags & STEP_LOCAL)))
        digest = digest_join_number(digest_join_number(digest, part.partition), step->partitions);

    /* Accumulator updates are filed under these two. */
    if (step->flags & STEP_ACCUMULATES)
        digest = digest_join_number(digest_join(digest, step->plan_digest), part.partition);
    return digest;
}

struct frame {
    struct part part;
    uint64_t next_input, input_count;
    struct digest digest; /* so far */
    bool is_split;
};

/* Only parts with several inputs are remembered: that is enough to keep diamonds linear. */
static struct digest memo_key(struct part part, bool content) {
    return (struct digest){part.partition, content};
}

static struct frame frame_start(struct part part, bool content) {
    struct frame frame = {part, 0, part_input_count(part), own_digest(part), false};

    frame.is_split =
        part.step->kind == STEP_FILES && part.partition != PART_ALL && !frame.input_count;
    if (frame.input_count > 1) {
        pthread_mutex_lock(&part.step->lock);
        const struct digest *known = map_get(&part.step->keys, memo_key(part, content));
        if (known)
            frame = (struct frame){.part = part, .digest = *known};
        pthread_mutex_unlock(&part.step->lock);
    }
    return frame;
}

static void frame_remember(const struct frame *frame, bool content) {
    struct step *step = frame->part.step;
    struct digest key = memo_key(frame->part, content);

    pthread_mutex_lock(&step->lock);
    if (!map_get(&step->keys, key)) {
        struct digest *known = NEW(struct digest);

        *known = frame->digest;
        map_put(&step->keys, key, known);
    }
    pthread_mutex_unlock(&step->lock);
}

/* The key, or without an effort the identity. */
static struct digest name_of(struct part root, const struct key_effort *effort) {
    VECTOR(struct frame) path = {0};
    struct digest name = {0};
    bool shuffled = false;

    vector_push(&path, frame_start(root, effort));
    while (path.count) {
        struct frame *top = &vector_last(&path);

        shuffled |= top->part.partition == PART_ALL;
        if (top->next_input < top->input_count && top->input_count <= STEP_MOST_INPUTS) {
            struct part input = part_input(top->part, top->next_input++);

            vector_push(&path, frame_start(input, effort));
            continue;
        }

        name = top->digest;
        if (top->is_split) {
            struct digest split =
                effort ? key_of_split(top->part, effort, shuffled)
                       : source_identity(top->part.step->source, top->part.partition);

            name = digest_known(split) ? digest_join(name, split) : split;
            if (!digest_known(name))
                break;
        }
        if (top->input_count > 1)
            frame_remember(top, effort);
        if (--path.count)
            vector_last(&path).digest = digest_join(vector_last(&path).digest, name);
    }
    vector_release(&path);
    return name;
}

struct digest key_identity(struct part part) {
    return name_of(part, NULL);
}

struct digest key_content(struct part part, const struct key_effort *effort) {
    return name_of(part, effort);
}
