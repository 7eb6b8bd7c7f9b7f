/* Keeps notes. The journal is read when a lasting one is missed, so other mounts' are seen too. */
#include "cache/notes.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/map.h"
#include "cache/journal.h"

enum {
    MEMORY_SHARE = 8, /* of the memory tier's limit, and on top of it */
    MEMORY_LEAST = 1 << 20,
    MEMORY_MOST = 48 << 20,
    NOTE_SHARE = 4,      /* of their memory, for one note */
    NOTE_OVERHEAD = 128, /* the struct, its slots in the map and malloc's share */
    JOURNAL_SHARE = 8,   /* of the disk tier's limit, and on top of it */
    JOURNAL_LEAST = 64 << 10,
    JOURNAL_MOST = 24 << 20,
    UNWRITTEN_SHARE = 8 /* of the journal's limit */
};

enum origin {
    ORIGIN_JOURNAL,
    ORIGIN_PASSING, /* put by this process */
    ORIGIN_LASTING  /* the same, and on its way to the journal */
};

struct note {
    struct list order;
    struct digest key;
    enum origin origin;
    uint32_t size;
    char bytes[];
};

struct notes {
    char *path; /* NULL without a disk tier */
    uint64_t memory_limit, journal_limit;
    pthread_mutex_t flushing; /* keeps the journal in order; taken before `lock` */

    pthread_mutex_t lock; /* guards the rest */
    struct map index;
    struct list order; /* least recently used first */
    uint64_t bytes;
    struct buffer unwritten;
    struct journal_reader reader;
};

struct notes *notes_new(const char *cache_folder, uint64_t memory_limit, uint64_t disk_limit) {
    struct notes *notes = NEW(struct notes);

    notes->reader.path = notes->path = disk_limit ? journal_path(cache_folder) : NULL;
    notes->memory_limit = MIN(MAX(memory_limit / MEMORY_SHARE, MEMORY_LEAST), MEMORY_MOST);
    notes->journal_limit = MIN(MAX(disk_limit / JOURNAL_SHARE, JOURNAL_LEAST), JOURNAL_MOST);
    pthread_mutex_init(&notes->flushing, NULL);
    pthread_mutex_init(&notes->lock, NULL);
    list_init(&notes->order);
    return notes;
}

void notes_free(struct notes *notes) {
    map_release(&notes->index, free);
    buffer_release(&notes->unwritten);
    pthread_mutex_destroy(&notes->lock);
    pthread_mutex_destroy(&notes->flushing);
    free(notes->path);
    free(notes);
}

static void forget(struct notes *notes, struct digest key) {
    struct note *note = map_remove(&notes->index, key);

    if (note) {
        notes->bytes -= NOTE_OVERHEAD + note->size;
        list_remove(&note->order);
        free(note);
    }
}

static void remember(struct notes *notes, struct digest key, struct slice bytes,
                     enum origin origin) {
    forget(notes, key);
    if (bytes.size > notes->memory_limit / NOTE_SHARE)
        return;

    struct note *note = memory_new(1, sizeof *note + bytes.size);
    *note = (struct note){.key = key, .origin = origin, .size = (uint32_t)bytes.size};
    if (bytes.size)
        memcpy(note->bytes, bytes.data, bytes.size);

    notes->bytes += NOTE_OVERHEAD + note->size;
    while (notes->bytes > notes->memory_limit)
        forget(notes, CONTAINER_OF(notes->order.next, struct note, order)->key);
    map_put(&notes->index, key, note);
    list_append(&notes->order, &note->order);
}

/* The journal may lag behind what this process has put. */
static void learn(void *context, struct digest key, struct slice bytes) {
    struct notes *notes = context;
    const struct note *known = map_get(&notes->index, key);

    if (!known || known->origin == ORIGIN_JOURNAL)
        remember(notes, key, bytes, ORIGIN_JOURNAL);
}

bool notes_put(struct notes *notes, struct digest key, struct slice note, bool lasting) {
    lasting = lasting && notes->path && note.size <= notes->journal_limit / 2;

    pthread_mutex_lock(&notes->lock);
    const struct note *known = map_get(&notes->index, key);
    bool news = lasting && !(known && known->origin == ORIGIN_LASTING &&
                             slice_equal(note, (struct slice){known->bytes, known->size}));

    remember(notes, key, note, lasting ? ORIGIN_LASTING : ORIGIN_PASSING);
    if (news)
        journal_encode(&notes->unwritten, key, note);
    bool overdue = notes->unwritten.size > notes->journal_limit / UNWRITTEN_SHARE;
    pthread_mutex_unlock(&notes->lock);

    if (overdue)
        notes_flush(notes);
    return news;
}

bool notes_get(struct notes *notes, struct digest key, bool lasting, struct buffer *note) {
    pthread_mutex_lock(&notes->lock);
    if (lasting && notes->path && !map_get(&notes->index, key))
        journal_read(&notes->reader, learn, notes);

    struct note *found = map_get(&notes->index, key);
    if (found) {
        buffer_append(note, found->bytes, found->size);
        list_remove(&found->order);
        list_append(&notes->order, &found->order);
    }
    pthread_mutex_unlock(&notes->lock);
    return found;
}

void notes_forget(struct notes *notes, struct digest key) {
    pthread_mutex_lock(&notes->lock);
    forget(notes, key);
    pthread_mutex_unlock(&notes->lock);
}

void notes_flush(struct notes *notes) {
    pthread_mutex_lock(&notes->flushing);
    pthread_mutex_lock(&notes->lock);
    struct buffer records = notes->unwritten;
    notes->unwritten = (struct buffer){0};
    pthread_mutex_unlock(&notes->lock);

    if (records.size)
        journal_append(notes->path, buffer_slice(&records), notes->journal_limit);
    pthread_mutex_unlock(&notes->flushing);
    buffer_release(&records);
}
