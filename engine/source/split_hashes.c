#include "source/split_hashes.h"

#include <stdlib.h>

#include "reader/simd_lines.h"

struct ledger {
    const struct snapshot *file;
    struct cuts *cuts;
    uint64_t count;

    pthread_mutex_t proving; /* held while keys are taken from a file that has drifted */

    pthread_mutex_t lock; /* guards the rest */
    uint64_t known;       /* how many keys */
    bool drifted;
    bool adopted; /* a key was taken after that, so one from elsewhere might not go with it */
    bool proved;  /* all keys are known, and were seen together */
    bool spoilt;  /* some bytes have been seen to differ, so no new key can be trusted */
    struct digest keys[];
};

struct ledger *ledger_new(const struct snapshot *file, struct cuts *cuts, uint64_t count) {
    struct ledger *ledger = memory_new(1, sizeof *ledger + count * sizeof *ledger->keys);

    ledger->file = file;
    ledger->cuts = cuts;
    ledger->count = count;
    pthread_mutex_init(&ledger->proving, NULL);
    pthread_mutex_init(&ledger->lock, NULL);
    return ledger;
}

void ledger_free(struct ledger *ledger) {
    if (!ledger)
        return;

    pthread_mutex_destroy(&ledger->proving);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

struct digest ledger_key(struct ledger *ledger, uint64_t index) {
    pthread_mutex_lock(&ledger->lock);
    struct digest key = ledger->keys[index];
    pthread_mutex_unlock(&ledger->lock);
    return key;
}

/* Under the lock. */
static void keep_first(struct ledger *ledger, uint64_t index, struct digest key) {
    if (digest_known(key) && !digest_known(ledger->keys[index])) {
        ledger->keys[index] = key;
        ledger->known++;
    }
}

void ledger_learn(struct ledger *ledger, uint64_t index, struct digest key) {
    pthread_mutex_lock(&ledger->lock);
    if (!ledger->adopted)
        keep_first(ledger, index, key);
    pthread_mutex_unlock(&ledger->lock);
}

bool ledger_vouches(struct ledger *ledger, uint64_t index, struct digest read) {
    pthread_mutex_lock(&ledger->lock);
    bool vouches = digest_known(read) && digest_equal(read, ledger->keys[index]) &&
                   (!ledger->drifted || ledger->proved || ledger->known == 1);
    pthread_mutex_unlock(&ledger->lock);
    return vouches;
}

static bool spoil(struct ledger *ledger, struct error *error) {
    pthread_mutex_lock(&ledger->lock);
    ledger->spoilt = true;
    pthread_mutex_unlock(&ledger->lock);
    return feed_stale(ledger->file->name, "overwritten", error);
}

/* Makes `key` the split's, unless it has another. */
static bool enter(struct ledger *ledger, uint64_t index, struct digest key, struct error *error) {
    pthread_mutex_lock(&ledger->lock);
    keep_first(ledger, index, key);
    bool same = digest_equal(ledger->keys[index], key);
    pthread_mutex_unlock(&ledger->lock);
    return same || spoil(ledger, error);
}

static bool compute_key(struct ledger *ledger, uint64_t index, int fd, struct digest *key,
                        struct error *error) {
    struct split split;

    if (!cuts_describe(ledger->cuts, index, fd, &split, error))
        return false;

    struct hasher *hasher = hasher_new();
    struct feed *feed = feed_from_file(fd, split.name, split.begin, split.end, hasher);
    struct buffer block = {0};
    bool good = true;

    for (uint64_t rest = split.end - split.begin; good && rest; rest -= block.size) {
        block.size = 0;
        good = feed_append(feed, &block, MIN(rest, FEED_BLOCK), error);
    }

    /* The cut may have been found in other contents. */
    if (good && block.size && split.end < ledger->file->size && !format_is_binary(&split.options))
        good = scan_is_line_end(block.data[block.size - 1]) || spoil(ledger, error);

    *key = split_key(&split, hasher_digest(hasher));
    buffer_release(&block);
    feed_free(feed);
    hasher_free(hasher);
    return good;
}

static bool observe(struct ledger *ledger, int fd, enum drift *drift, struct error *error) {
    if (!snapshot_compare(ledger->file, fd, drift, error))
        return false;

    pthread_mutex_lock(&ledger->lock);
    ledger->drifted |= *drift != DRIFT_NONE;
    if (ledger->spoilt)
        *drift = DRIFT_REWRITTEN;
    pthread_mutex_unlock(&ledger->lock);
    return true;
}

static bool check_only_appended(struct ledger *ledger, int fd, struct error *error) {
    enum drift drift;

    return observe(ledger, fd, &drift, error) && (drift != DRIFT_REWRITTEN || spoil(ledger, error));
}

static bool check_against(struct ledger *ledger, uint64_t index, int fd, struct digest expected,
                          struct error *error) {
    struct digest key;

    return compute_key(ledger, index, fd, &key, error) &&
           (digest_equal(key, expected) || spoil(ledger, error));
}

/* The known splits are compared last, so that they vouch for the time when the others were read. */
static bool prove_all(struct ledger *ledger, int fd, struct error *error) {
    struct digest *fresh = memory_new(ledger->count, sizeof *fresh);
    bool good = true;

    for (uint64_t i = 0; good && i < ledger->count; i++)
        if (!digest_known(ledger_key(ledger, i)))
            good = compute_key(ledger, i, fd, &fresh[i], error);

    for (uint64_t i = 0; good && i < ledger->count; i++)
        if (!digest_known(fresh[i]))
            good = check_against(ledger, i, fd, ledger_key(ledger, i), error);

    good = good && check_only_appended(ledger, fd, error);
    for (uint64_t i = 0; good && i < ledger->count; i++)
        if (digest_known(fresh[i]))
            good = enter(ledger, i, fresh[i], error);

    pthread_mutex_lock(&ledger->lock);
    ledger->proved = good;
    pthread_mutex_unlock(&ledger->lock);
    free(fresh);
    return good;
}

/* Makes sure of a key for one split of a file that seems to have been appended to. */
static bool prove(struct ledger *ledger, uint64_t index, int fd, struct error *error) {
    bool good = true;

    pthread_mutex_lock(&ledger->proving);
    pthread_mutex_lock(&ledger->lock);
    bool known = digest_known(ledger->keys[index]);
    bool others = !ledger->proved && ledger->known > known && ledger->known < ledger->count;
    ledger->adopted |= !known;
    pthread_mutex_unlock(&ledger->lock);

    if (others) {
        good = prove_all(ledger, fd, error);
    } else if (!known) {
        struct digest key;

        good = compute_key(ledger, index, fd, &key, error) &&
               check_only_appended(ledger, fd, error) && enter(ledger, index, key, error);
    }
    pthread_mutex_unlock(&ledger->proving);
    return good;
}

bool ledger_check(struct ledger *ledger, uint64_t index, int fd, struct digest read,
                  struct error *error) {
    bool known = digest_known(ledger_key(ledger, index));
    enum drift drift;

    if (!observe(ledger, fd, &drift, error))
        return false;
    if (drift == DRIFT_REWRITTEN && !known)
        return spoil(ledger, error);
    if (drift == DRIFT_APPENDED && !prove(ledger, index, fd, error))
        return false;

    if (digest_known(read))
        return enter(ledger, index, read, error);

    /* A task's first records may reach a reader before its split is confirmed. */
    return drift == DRIFT_NONE || !known ||
           check_against(ledger, index, fd, ledger_key(ledger, index), error);
}

bool ledger_hash(struct ledger *ledger, uint64_t index, int fd, struct error *error) {
    struct digest key = {0};

    if (!ledger_check(ledger, index, fd, key, error))
        return false;
    return digest_known(ledger_key(ledger, index)) ||
           (compute_key(ledger, index, fd, &key, error) &&
            ledger_check(ledger, index, fd, key, error));
}
