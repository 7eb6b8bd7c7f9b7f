#include "source/splits/split_hashes.h"

#include <stdlib.h>

#include "source/live/live_hash.h"

struct split_hashes {
    const struct snapshot *file;
    struct split_offsets *offsets;
    uint64_t count;

    pthread_mutex_t verifying; /* held while keys are taken from a file that has changed */

    pthread_mutex_t lock; /* guards the rest */
    uint64_t known;       /* how many keys */
    bool changed;
    bool keyed_after_change; /* a key was taken after that, so one from elsewhere might not go with
                                it */
    bool verified;           /* all keys are known, and were seen together */
    bool overwritten;        /* some bytes have been seen to differ, so no new key can be trusted */
    struct digest keys[];
};

struct split_hashes *split_hashes_new(const struct snapshot *file, struct split_offsets *offsets,
                                      uint64_t count) {
    struct split_hashes *hashes = memory_new(1, sizeof *hashes + count * sizeof *hashes->keys);

    hashes->file = file;
    hashes->offsets = offsets;
    hashes->count = count;
    pthread_mutex_init(&hashes->verifying, NULL);
    pthread_mutex_init(&hashes->lock, NULL);
    return hashes;
}

void split_hashes_free(struct split_hashes *hashes) {
    if (!hashes)
        return;

    pthread_mutex_destroy(&hashes->verifying);
    pthread_mutex_destroy(&hashes->lock);
    free(hashes);
}

struct digest split_hashes_key(struct split_hashes *hashes, uint64_t index) {
    pthread_mutex_lock(&hashes->lock);
    struct digest key = hashes->keys[index];
    pthread_mutex_unlock(&hashes->lock);
    return key;
}

/* Under the lock. */
static void keep_first(struct split_hashes *hashes, uint64_t index, struct digest key) {
    if (digest_known(key) && !digest_known(hashes->keys[index])) {
        hashes->keys[index] = key;
        hashes->known++;
    }
}

void split_hashes_learn(struct split_hashes *hashes, uint64_t index, struct digest key) {
    pthread_mutex_lock(&hashes->lock);
    if (!hashes->keyed_after_change)
        keep_first(hashes, index, key);
    pthread_mutex_unlock(&hashes->lock);
}

bool split_hashes_match(struct split_hashes *hashes, uint64_t index, struct digest read) {
    pthread_mutex_lock(&hashes->lock);
    bool matches = hashes->file->live
                       ? !digest_known(read) || digest_known(hashes->keys[index])
                       : digest_known(read) && digest_equal(read, hashes->keys[index]) &&
                             (!hashes->changed || hashes->verified || hashes->known == 1);
    pthread_mutex_unlock(&hashes->lock);
    return matches;
}

static bool fail_overwritten(struct split_hashes *hashes, struct error *error) {
    pthread_mutex_lock(&hashes->lock);
    hashes->overwritten = true;
    pthread_mutex_unlock(&hashes->lock);
    return byte_stream_stale(hashes->file->name, "overwritten", error);
}

/* Makes `key` the split's, unless it has another. */
static bool set_key(struct split_hashes *hashes, uint64_t index, struct digest key,
                    struct error *error) {
    pthread_mutex_lock(&hashes->lock);
    keep_first(hashes, index, key);
    bool same = digest_equal(hashes->keys[index], key);
    pthread_mutex_unlock(&hashes->lock);
    return same || fail_overwritten(hashes, error);
}

static bool hash_afresh(const struct split *split, int fd, struct digest *key,
                        struct error *error) {
    struct hasher *hasher = split_hasher(split);
    bool good = split_hash_bytes(split, fd, hasher, error);

    *key = split_key(split, hasher_digest(hasher));
    hasher_free(hasher);
    return good;
}

bool split_hash(const struct split *split, const struct snapshot *file, int fd, struct digest *key,
                struct error *error) {
    struct digest bytes;

    if (!file->live)
        return hash_afresh(split, fd, key, error);

    bool good = live_hash_range(file->live, fd, MAX(split->begin, file->padding), split->end,
                                &bytes, error);
    *key = split_key(split, bytes);
    return good;
}

static bool compute_key(struct split_hashes *hashes, uint64_t index, int fd, struct digest *key,
                        struct error *error) {
    struct split split;
    char last;

    if (!split_offsets_describe(hashes->offsets, index, fd, &split, error) ||
        !split_hash(&split, hashes->file, fd, key, error))
        return false;
    if (hashes->file->live || split.begin == split.end || split.end == hashes->file->size)
        return true;

    /* The cut may have been found in other contents. */
    return byte_stream_read_exactly(fd, split.name, &last, 1, split.end - 1, error) &&
           (format_may_end_record(&split.options, last) || fail_overwritten(hashes, error));
}

static bool learn_live_key(struct split_hashes *hashes, uint64_t index, int fd,
                           struct error *error) {
    struct digest key;

    return digest_known(split_hashes_key(hashes, index)) ||
           (compute_key(hashes, index, fd, &key, error) && set_key(hashes, index, key, error));
}

static bool detect_change(struct split_hashes *hashes, int fd, enum file_change *change,
                          struct error *error) {
    if (!snapshot_compare(hashes->file, fd, change, error))
        return false;

    pthread_mutex_lock(&hashes->lock);
    hashes->changed |= *change != FILE_CHANGE_NONE;
    if (hashes->overwritten)
        *change = FILE_CHANGE_REWRITTEN;
    pthread_mutex_unlock(&hashes->lock);
    return true;
}

static bool check_only_appended(struct split_hashes *hashes, int fd, struct error *error) {
    enum file_change change;

    return detect_change(hashes, fd, &change, error) &&
           (change != FILE_CHANGE_REWRITTEN || fail_overwritten(hashes, error));
}

static bool check_against(struct split_hashes *hashes, uint64_t index, int fd,
                          struct digest expected, struct error *error) {
    struct digest key;

    return compute_key(hashes, index, fd, &key, error) &&
           (digest_equal(key, expected) || fail_overwritten(hashes, error));
}

/* The known splits are compared last, so that they vouch for the time when the others were read. */
static bool verify_all(struct split_hashes *hashes, int fd, struct error *error) {
    struct digest *fresh = memory_new(hashes->count, sizeof *fresh);
    bool good = true;

    for (uint64_t i = 0; good && i < hashes->count; i++)
        if (!digest_known(split_hashes_key(hashes, i)))
            good = compute_key(hashes, i, fd, &fresh[i], error);

    for (uint64_t i = 0; good && i < hashes->count; i++)
        if (!digest_known(fresh[i]))
            good = check_against(hashes, i, fd, split_hashes_key(hashes, i), error);

    good = good && check_only_appended(hashes, fd, error);
    for (uint64_t i = 0; good && i < hashes->count; i++)
        if (digest_known(fresh[i]))
            good = set_key(hashes, i, fresh[i], error);

    pthread_mutex_lock(&hashes->lock);
    hashes->verified = good;
    pthread_mutex_unlock(&hashes->lock);
    free(fresh);
    return good;
}

/* Makes sure of a key for one split of a file that seems to have been appended to. */
static bool verify(struct split_hashes *hashes, uint64_t index, int fd, struct error *error) {
    bool good = true;

    pthread_mutex_lock(&hashes->verifying);
    pthread_mutex_lock(&hashes->lock);
    bool known = digest_known(hashes->keys[index]);
    bool others = !hashes->verified && hashes->known > known && hashes->known < hashes->count;
    hashes->keyed_after_change |= !known;
    pthread_mutex_unlock(&hashes->lock);

    if (others) {
        good = verify_all(hashes, fd, error);
    } else if (!known) {
        struct digest key;

        good = compute_key(hashes, index, fd, &key, error) &&
               check_only_appended(hashes, fd, error) && set_key(hashes, index, key, error);
    }
    pthread_mutex_unlock(&hashes->verifying);
    return good;
}

bool split_hashes_check(struct split_hashes *hashes, uint64_t index, int fd, struct digest read,
                        struct error *error) {
    bool known = digest_known(split_hashes_key(hashes, index));
    enum file_change change;

    if (hashes->file->live)
        return !digest_known(read) || learn_live_key(hashes, index, fd, error);
    if (!detect_change(hashes, fd, &change, error))
        return false;
    if (change == FILE_CHANGE_REWRITTEN && !known)
        return fail_overwritten(hashes, error);
    if (change == FILE_CHANGE_APPENDED && !verify(hashes, index, fd, error))
        return false;

    if (digest_known(read))
        return set_key(hashes, index, read, error);

    /* A task's first records may reach a reader before its split is confirmed. */
    return change == FILE_CHANGE_NONE || !known ||
           check_against(hashes, index, fd, split_hashes_key(hashes, index), error);
}

bool split_hashes_hash(struct split_hashes *hashes, uint64_t index, int fd, struct error *error) {
    struct digest key = {0};

    if (hashes->file->live)
        return learn_live_key(hashes, index, fd, error);
    if (!split_hashes_check(hashes, index, fd, key, error))
        return false;
    return digest_known(split_hashes_key(hashes, index)) ||
           (compute_key(hashes, index, fd, &key, error) &&
            split_hashes_check(hashes, index, fd, key, error));
}

static bool is_remembered_as(const struct split_hashes *hashes, const struct split *split, int fd,
                             struct digest expected) {
    struct error ignored;
    struct digest key;

    return split_hash(split, hashes->file, fd, &key, &ignored) && digest_equal(key, expected);
}

bool split_hashes_vouch(struct split_hashes *hashes, uint64_t index, int fd, uint64_t from,
                        struct digest read) {
    struct digest key = split_hashes_key(hashes, index);
    struct split whole, rest;
    struct error ignored;

    if (!split_offsets_describe(hashes->offsets, index, fd, &whole, &ignored))
        return false;

    rest = whole;
    rest.begin = MAX(whole.begin, from);
    if ((digest_known(read) || hash_afresh(&rest, fd, &read, &ignored)) &&
        is_remembered_as(hashes, &rest, fd, read) && is_remembered_as(hashes, &whole, fd, key))
        return true;
    live_hash_forget(hashes->file->live, whole.begin, whole.end);
    return false;
}
