/* Appends and reads the records of lasting notes. Appending and judging take an flock. */
#include "cache/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cache/folder.h"

enum {
    READ_LIMIT = 64 << 20 /* no journal of ours is this large */
};

enum generation {
    GENERATION_OLD,
    GENERATION_NEW,
    GENERATIONS
};

static const char marker[4] = {'\xf7', 'n', 'o', 't'};

struct record {
    char marker[sizeof marker];
    uint32_t size; /* of the note that follows */
    uint64_t checksum;
    struct digest key;
};

static uint64_t checksum_of(struct digest key, struct slice note) {
    return digest_join(key, digest_of(note)).low;
}

char *journal_path(const char *cache_folder) {
    char *versioned = cache_folder_versioned(cache_folder);
    char *path = string_format("%s/notes", versioned);

    free(versioned);
    return path;
}

static char *path_of(const char *path, enum generation generation) {
    return string_format("%s%s", path, generation == GENERATION_OLD ? ".old" : "");
}

void journal_encode(struct buffer *records, struct digest key, struct slice note) {
    struct record record = {
        .size = (uint32_t)note.size, .checksum = checksum_of(key, note), .key = key};

    memcpy(record.marker, marker, sizeof marker);
    buffer_append(records, &record, sizeof record);
    buffer_append(records, note.data, note.size);
}

size_t journal_parse(struct slice records, journal_visit *visit, void *context, bool *damaged) {
    const char *at = records.data, *end = at + records.size, *sound_end = at;
    size_t sound_bytes = 0;
    struct record record;

    while ((at = memmem(at, (size_t)(end - at), marker, sizeof marker)) &&
           (size_t)(end - at) >= sizeof record) {
        memcpy(&record, at, sizeof record);

        struct slice note = {at + sizeof record, record.size};
        if (note.size > (size_t)(end - note.data) ||
            record.checksum != checksum_of(record.key, note)) {
            at++;
            continue;
        }
        if (visit)
            visit(context, record.key, note);
        sound_bytes += sizeof record + note.size;
        sound_end = at = note.data + note.size;
    }
    *damaged = sound_bytes < records.size;
    return (size_t)(sound_end - records.data);
}

static int open_locked(const char *path, int flags, int lock, uint64_t *size) {
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
    struct stat status;

    if (fd >= 0 && (!lock || TEMP_FAILURE_RETRY(flock(fd, lock)) == 0) && fstat(fd, &status) == 0)
        *size = (uint64_t)status.st_size;
    else
        file_close(&fd);
    return fd;
}

void journal_append(const char *path, struct slice records, uint64_t limit) {
    const int flags = O_WRONLY | O_CREAT;
    uint64_t size = 0;
    int fd = open_locked(path, flags, LOCK_EX, &size);

    if (fd >= 0 && size && size + records.size > limit / 2) {
        char *old = path_of(path, GENERATION_OLD);

        file_close(&fd);
        if (rename(path, old) == 0)
            fd = open_locked(path, flags, LOCK_EX, &size);
        free(old);
    }

    /* On a full disk, half a record would look like damage. */
    if (fd >= 0 && !file_write_at(fd, records.data, records.size, size) &&
        ftruncate(fd, (off_t)size) != 0)
        unlink(path);
    file_close(&fd);
}

/* Appends what one generation holds from `offset` on. */
static void load(const char *path, enum generation generation, int lock, uint64_t offset,
                 struct buffer *records) {
    char *name = path_of(path, generation);
    uint64_t size = 0;
    int fd = open_locked(name, O_RDONLY, lock, &size);

    if (fd >= 0 && size > offset) {
        size_t wanted = MIN(size - offset, READ_LIMIT);
        ssize_t got = file_read_at(fd, buffer_reserve(records, wanted), wanted, offset);

        records->size += (size_t)MAX(got, 0);
    }
    file_close(&fd);
    free(name);
}

void journal_read(struct journal_reader *reader, journal_visit *visit, void *context) {
    struct buffer records = {0};
    struct stat status;
    bool damaged;

    if (stat(reader->path, &status) != 0 ||
        (status.st_ino == reader->inode && (uint64_t)status.st_size == reader->size))
        return;

    if (status.st_ino != reader->inode || (uint64_t)status.st_size < reader->size) {
        load(reader->path, GENERATION_OLD, 0, 0, &records);
        journal_parse(buffer_slice(&records), visit, context, &damaged);
        records.size = reader->offset = 0;
    }
    load(reader->path, GENERATION_NEW, 0, reader->offset, &records);
    reader->inode = status.st_ino;
    reader->size = reader->offset + records.size;
    reader->offset += journal_parse(buffer_slice(&records), visit, context, &damaged);
    buffer_release(&records);
}

uint64_t journal_bytes(const char *path) {
    uint64_t bytes = 0;

    for (enum generation generation = 0; generation < GENERATIONS; generation++) {
        char *name = path_of(path, generation);
        struct stat status;

        bytes += stat(name, &status) == 0 ? (uint64_t)status.st_size : 0;
        free(name);
    }
    return bytes;
}

bool journal_is_damaged(const char *path) {
    struct buffer records = {0};
    bool damaged;

    for (enum generation generation = 0; generation < GENERATIONS; generation++)
        load(path, generation, LOCK_SH, 0, &records);
    journal_parse(buffer_slice(&records), NULL, NULL, &damaged);
    buffer_release(&records);
    return damaged;
}

bool journal_clear(const char *path) {
    bool cleared = true;

    for (enum generation generation = 0; cleared && generation < GENERATIONS; generation++) {
        char *name = path_of(path, generation);

        cleared = unlink(name) == 0 || errno == ENOENT;
        free(name);
    }
    return cleared;
}
