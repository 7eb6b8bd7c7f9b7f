#include "source/input_states.h"

#include <stdatomic.h>

/* Of a listing or of a file. It is constant, and shared by the versions that agree on it. */
struct state {
    atomic_size_t references;
    struct digest key, value;
    struct file_list listing;
    struct snapshot snapshot;
    struct live_list live;
    struct live_file *live_file;
};

struct input_states {
    pthread_mutex_t lock;
    struct map used, inherited;
    atomic_bool outdated;
};

static struct path path_copy(const struct path *path) {
    return (struct path){string_copy(path->written), string_copy(path->real), path->status};
}

static struct state *state_new(struct digest key, struct digest value) {
    struct state *state = NEW(struct state);

    state->key = key;
    state->value = value;
    return state;
}

static void state_release(void *argument) {
    struct state *state = argument;

    if (!state || --state->references)
        return;
    file_list_release(&state->listing);
    path_release(&state->snapshot.path);
    live_list_release(&state->live);
    live_file_free(state->live_file);
    free(state);
}

static void put(struct map *map, struct state *state) {
    state->references++;
    state_release(map_get(map, state->key));
    map_put(map, state->key, state);
}

static void put_all(struct map *map, const struct map *more) {
    size_t position = 0;

    for (struct state *state; (state = map_next(more, &position));)
        put(map, state);
}

static struct state *find(const struct input_states *states, struct digest key) {
    return map_get(&states->used, key) ?: map_get(&states->inherited, key);
}

/* Only the script's own thread replaces a state, so this one stays valid for it. */
static struct state *recall(struct input_states *states, struct digest key) {
    pthread_mutex_lock(&states->lock);
    struct state *state = find(states, key);
    pthread_mutex_unlock(&states->lock);
    return state;
}

static void use(struct input_states *states, struct state *state) {
    pthread_mutex_lock(&states->lock);
    put(&states->used, state);
    pthread_mutex_unlock(&states->lock);
}

struct input_states *input_states_new(void) {
    struct input_states *states = NEW(struct input_states);

    pthread_mutex_init(&states->lock, NULL);
    return states;
}

void input_states_free(struct input_states *states) {
    map_release(&states->used, state_release);
    map_release(&states->inherited, state_release);
    pthread_mutex_destroy(&states->lock);
    free(states);
}

static bool is_own(const struct source_place *place, const struct path *path) {
    return place->is_own(place->context, path->written) ||
           place->is_own(place->context, path->real);
}

static bool has_own_file(const struct source_place *place, const struct file_list *listing) {
    vector_each (path, &listing->files)
        if (is_own(place, path))
            return true;
    return false;
}

static void copy_listing(struct file_list *copy, const struct file_list *listing) {
    vector_each (path, &listing->files)
        vector_push(&copy->files, path_copy(path));
    vector_each (name, &listing->dangling.all)
        vector_push(&copy->dangling.all, string_copy(*name));
}

bool input_states_list(struct file_list *listing, const char *text,
                       const struct source_place *place, struct watchlist *watch,
                       struct error *error) {
    bool listed = file_list_make(listing, text, place, watch, error);
    if (!place->states)
        return listed;

    struct digest key = digest_join_number(map_key_text(text), listing->enters_folders);
    struct digest names = map_key_number(listed);
    vector_each (path, &listing->files)
        names = digest_join_text(names, path->written);

    struct state *state = recall(place->states, key);
    if (state && !digest_equal(state->value, names) &&
        (has_own_file(place, listing) || has_own_file(place, &state->listing)))
        state = NULL;

    if (!state) {
        if (!listed)
            return false;
        state = state_new(key, names);
        copy_listing(&state->listing, listing);
    } else if (!digest_equal(state->value, names)) {
        file_list_release(listing);
        copy_listing(listing, &state->listing);
        place->states->outdated = true;
    }
    use(place->states, state);
    return true;
}

static void copy_live_list(struct live_list *copy, const struct live_list *list) {
    copy_listing(&copy->listing, &list->listing);
    copy->files = memory_new(list->listing.files.count, sizeof(struct live_file *));
    for (size_t i = 0; i < list->listing.files.count; i++)
        copy->files[i] = list->files[i] ? live_file_copy(list->files[i]) : NULL;
}

/* Takes the text back to the length that it had when another path led to it. Gives its state. */
static struct digest repeat_text(struct live_file *file, struct input_states *states) {
    struct digest key = digest_join_text(map_key_text(file->path), "live");
    struct state *state = recall(states, key);

    if (state && file->status.st_ino == state->live_file->status.st_ino &&
        live_file_continues(file, &state->live_file->text)) {
        states->outdated |= file->text.size != state->live_file->text.size;
        file->text = state->live_file->text;
    } else {
        state = state_new(key, digest_join_number(file->text.tail, file->text.size));
        state->live_file = live_file_copy(file);
    }
    use(states, state);
    return state->value;
}

bool input_states_list_live(struct live_list *list, const char *text,
                            const struct source_place *place, bool all_are_live,
                            struct watchlist *watch, struct error *error) {
    bool listed = live_list_make(list, text, place, all_are_live, watch, error);
    if (!listed || !place->states || has_own_file(place, &list->listing))
        return listed;

    struct digest key = digest_join_text(map_key_text(text), all_are_live ? "live" : "declared");
    struct digest texts = {0};
    for (size_t i = 0; i < list->listing.files.count; i++)
        if (list->files[i])
            texts = digest_join(digest_join_text(texts, list->files[i]->path),
                                repeat_text(list->files[i], place->states));

    struct state *state = recall(place->states, key);
    if (!state) {
        state = state_new(key, texts);
        copy_live_list(&state->live, list);
    } else if (!digest_equal(state->value, texts)) {
        live_list_release(list);
        copy_live_list(list, &state->live);
        place->states->outdated = true;
    }
    use(place->states, state);
    return true;
}

static bool is_same_status(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* In place of snapshot_take(). Says whether the file was listed in that same state. */
static bool repeat_snapshot(struct snapshot *snapshot, const struct snapshot *earlier) {
    struct snapshot listed = *snapshot;

    *snapshot = *earlier;
    snapshot->path.written = listed.path.written;
    snapshot->path.real = string_copy(earlier->path.real);
    snapshot->name = listed.name;
    snapshot->renames = listed.renames;
    free(listed.path.real);
    return is_same_status(&listed.path.status, &earlier->path.status);
}

static void keep_snapshot(struct input_states *states, const char *name,
                          const struct snapshot *snapshot) {
    struct state *state = state_new(map_key_text(name), snapshot->identity);

    state->snapshot = *snapshot;
    state->snapshot.path = path_copy(&snapshot->path);
    use(states, state);
}

/* A file goes by both of its names, since links may lead to it, and may be pointed elsewhere. */
bool input_states_snapshot(struct snapshot *snapshot, const struct source_place *place,
                           struct error *error) {
    struct input_states *states = place->states;
    if (!states)
        return snapshot_take(snapshot, error);

    const struct state *state = recall(states, map_key_text(snapshot->path.written))
                                    ?: recall(states, map_key_text(snapshot->path.real));
    if (state && !is_own(place, &snapshot->path))
        states->outdated |= !repeat_snapshot(snapshot, &state->snapshot);
    else if (!snapshot_take(snapshot, error))
        return false;

    keep_snapshot(states, snapshot->path.written, snapshot);
    if (strcmp(snapshot->path.written, snapshot->path.real) != 0)
        keep_snapshot(states, snapshot->path.real, snapshot);
    return true;
}

bool input_states_are_outdated(struct input_states *states) {
    return states->outdated;
}

void input_states_inherit(struct input_states *states, struct input_states *importer) {
    pthread_mutex_lock(&importer->lock);
    put_all(&states->inherited, &importer->inherited);
    put_all(&states->inherited, &importer->used);
    pthread_mutex_unlock(&importer->lock);
}

/* Locks nest downstream first, and datasets form no cycle. */
bool input_states_merge(struct input_states *states, struct input_states *upstream) {
    size_t position = 0;
    bool agrees = true;

    pthread_mutex_lock(&states->lock);
    pthread_mutex_lock(&upstream->lock);
    for (const struct state *theirs; agrees && (theirs = map_next(&upstream->used, &position));) {
        const struct state *ours = find(states, theirs->key);

        agrees = !ours || digest_equal(ours->value, theirs->value);
    }
    if (agrees)
        put_all(&states->used, &upstream->used);
    pthread_mutex_unlock(&upstream->lock);
    pthread_mutex_unlock(&states->lock);
    return agrees;
}
