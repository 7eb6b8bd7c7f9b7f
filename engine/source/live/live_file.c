#include "source/live/live_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/assertion.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "reader/bytes/decompress.h"
#include "source/watch/sighting.h"

enum {
    MOST_SEARCHES = 5, /* each may be overtaken by a rename */
    LONGEST_SIGNATURE = 10,
    RECENT_SECONDS = 10 * 60
};

/* A write moves the times before it moves the size. */
#define WRITE_PAUSE (2 * MILLISECOND)

#define REMOVED_MARK " (deleted)" /* after a path in /proc */

/* The note that is kept for an inode. */
struct last_seen {
    struct live_text text;
    struct digest origin; /* of the stream: the status under which it was first met */
    struct digest modified;
    struct digest proof; /* a status under which `text.whole` holds, or zero */
};

static struct digest inode_of(const struct stat *status) {
    return (struct digest){status->st_ino, status->st_dev};
}

static struct digest time_of(struct timespec time) {
    return (struct digest){(uint64_t)time.tv_sec, (uint64_t)time.tv_nsec};
}

/* A rename leaves it as it is. */
static struct digest status_of(const struct stat *status) {
    return digest_join_number(digest_join(inode_of(status), time_of(status->st_mtim)),
                              (uint64_t)status->st_size);
}

static struct digest note_key(const struct live_file *file) {
    return digest_join_text(inode_of(&file->status),
                            file->is_trusted ? "live text" : "checked text");
}

static int open_regular(const char *path, struct stat *status) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))) {
        file_close(&fd);
        errno = ENOENT;
    }
    return fd;
}

static bool read_tail(const struct live_text *text, int fd, struct digest *tail) {
    char bytes[LIVE_SAMPLE];
    size_t size = MIN(text->size - text->padding, LIVE_SAMPLE);
    bool read = file_read_at(fd, bytes, size, text->size - size) == (ssize_t)size;

    if (read)
        *tail = digest_of((struct slice){bytes, size});
    return read;
}

static bool has_head(const struct live_text *text, int fd) {
    return file_has_bytes(fd, live_text_head(text), text->padding);
}

static bool has_text(const struct live_text *text, int fd) {
    struct digest tail;

    return read_tail(text, fd, &tail) && digest_equal(tail, text->tail) && has_head(text, fd);
}

static bool hash_range(struct hasher *hasher, int fd, uint64_t begin, uint64_t end) {
    struct error ignored;
    struct byte_stream *stream = byte_stream_from_file(fd, "", begin, end, hasher);
    bool read = byte_stream_drain(stream, &ignored);

    byte_stream_free(stream);
    return read;
}

/* Zero if the file is shorter. */
static struct digest hash_text(const struct live_text *text, int fd) {
    struct hasher *hasher = hasher_new();
    struct digest whole = {0};

    if (hash_range(hasher, fd, text->padding, text->size))
        whole = hasher_digest(hasher);
    hasher_free(hasher);
    return whole;
}

bool live_texts_start_alike(const struct live_text *a, const struct live_text *b) {
    return a->padding == b->padding &&
           memcmp(a->head, b->head, MIN(a->head_size, b->head_size)) == 0;
}

/* Passes over NULs and takes the head, as far as the stream goes. Takes the stream. */
static bool read_head(struct live_text *text, struct byte_stream *stream, struct error *error) {
    struct buffer block = {0};
    size_t wanted = LIVE_SAMPLE;
    bool read;

    text->head_size = 0;
    do {
        block.size = 0;
        read = byte_stream_append(stream, &block, wanted, error);

        size_t nuls = 0;
        while (!text->head_size && nuls < block.size && !block.data[nuls])
            nuls++;

        size_t taken = MIN(block.size - nuls, LIVE_SAMPLE - text->head_size);
        memcpy(text->head + text->head_size, block.data + nuls, taken);
        text->head_size += taken;
        text->padding += nuls;
        wanted = MIN(2 * wanted, BYTE_STREAM_BLOCK);
    } while (read && block.size && text->head_size < LIVE_SAMPLE);

    read |= stream->truncated;
    buffer_release(&block);
    byte_stream_free(stream);
    return read;
}

/* Brings the samples of a plain file's text up to its size, given that the rest still holds. */
static bool sample_plain(struct live_file *file, int fd, struct error *error) {
    struct live_text *text = &file->text;
    off_t data = text->head_size ? 0 : lseek(fd, 0, SEEK_DATA);

    text->size = (uint64_t)file->status.st_size;
    if (data > 0)
        text->padding = MIN((uint64_t)data, text->size);

    return read_head(text, byte_stream_from_file(fd, file->name, text->padding, text->size, NULL),
                     error) &&
           ((read_tail(text, fd, &text->tail) && has_head(text, fd)) ||
            byte_stream_stale(file->name, "truncated", error));
}

static bool is_rewritten_in_place(const struct live_file *file, const struct last_seen *seen,
                                  int fd) {
    const struct timespec pause = clock_timespec(WRITE_PAUSE);
    struct stat later;

    if ((uint64_t)file->status.st_size != seen->text.size ||
        digest_equal(time_of(file->status.st_mtim), seen->modified))
        return false;
    nanosleep(&pause, NULL);
    return fstat(fd, &later) != 0 || later.st_size == file->status.st_size;
}

/* Zero while a write could still leave the status as it is. */
static struct digest proof_of(const struct stat *status) {
    return sighting_clock() >= sighting_settling_time(status) ? sighting_of_status(status).state
                                                              : (struct digest){0};
}

/* Hashes the text, and says whether that starts with all the bytes of an earlier one. */
static bool check_old_bytes(struct live_file *file, int fd, const struct live_text *earlier,
                            bool *are_same, struct error *error) {
    struct live_text *text = &file->text;
    struct hasher *hasher = hasher_new();
    uint64_t middle = MAX(earlier->size, text->padding);

    ASSERT(middle <= text->size);
    bool read = hash_range(hasher, fd, text->padding, middle);
    *are_same = digest_equal(hasher_digest(hasher), earlier->whole);

    read = read && hash_range(hasher, fd, middle, text->size);
    text->whole = hasher_digest(hasher);
    hasher_free(hasher);
    return read || byte_stream_stale(file->name, "truncated", error);
}

/* The status is taken after the note, which another thread may have just brought up to date. */
static bool take_plain(struct live_file *file, int fd, struct error *error) {
    struct last_seen seen;
    bool goes_on = live_store_get(file->store, note_key(file), &seen, sizeof seen);

    if (fstat(fd, &file->status) != 0)
        return error_system(error, "cannot read %s", file->name);

    struct digest proof = file->is_trusted ? (struct digest){0} : proof_of(&file->status);
    goes_on = goes_on && seen.text.head_size && seen.text.size <= (uint64_t)file->status.st_size &&
              has_text(&seen.text, fd) &&
              !(file->is_trusted && is_rewritten_in_place(file, &seen, fd));
    if (!goes_on)
        seen = (struct last_seen){0};

    file->text = seen.text;
    bool needs_check =
        !file->is_trusted && !(digest_known(proof) && digest_equal(proof, seen.proof));
    if (!sample_plain(file, fd, error) ||
        (needs_check && !check_old_bytes(file, fd, &seen.text, &goes_on, error)))
        return false;
    if (!goes_on)
        seen.origin = digest_join_number(status_of(&file->status), (uint64_t)clock_now());

    /* The head counts, since a note of a few bytes would vouch for too much. */
    file->text.stream = digest_join(seen.origin, digest_of(live_text_head(&file->text)));
    seen = (struct last_seen){file->text, seen.origin, time_of(file->status.st_mtim), proof};
    live_store_put(file->store, note_key(file), &seen, sizeof seen);
    return file->measured = true;
}

static struct byte_stream *decompress(const struct live_file *file, int fd) {
    struct byte_stream *stored =
        byte_stream_from_file(fd, file->name, 0, (uint64_t)file->status.st_size, NULL);

    return decompress_stream(stored, file->compression);
}

static bool give_up_on_text(struct live_file *file) {
    file->text = (struct live_text){0};
    return file->measured = file->is_foreign = true;
}

static bool take_compressed(struct live_file *file, int fd, struct slice start,
                            struct error *error) {
    struct digest stream = digest_join(status_of(&file->status), digest_of(start));
    struct last_seen seen;

    file->measured = live_store_get(file->store, note_key(file), &seen, sizeof seen) &&
                     digest_equal(seen.text.stream, stream);
    file->text = file->measured ? seen.text : (struct live_text){.stream = stream};
    if (!file->measured && !read_head(&file->text, decompress(file, fd), error))
        return error->code == EDAMAGED && give_up_on_text(file);
    return !compression_of(live_text_head(&file->text)) || give_up_on_text(file);
}

bool live_file_is_recent(const struct live_file *file) {
    return time(NULL) - file->status.st_ctim.tv_sec < RECENT_SECONDS;
}

static bool take(struct live_file *file, int fd, struct error *error) {
    char bytes[LIVE_SAMPLE];
    ssize_t got = file_read_at(fd, bytes, sizeof bytes, 0);

    if (got < 0)
        return error_system(error, "cannot read %s", file->name);

    struct slice start = {bytes, (size_t)got};
    file->compression = compression_of(start);
    file->status.st_size = MAX(file->status.st_size, got);
    if (compression_is_archive(file->compression))
        return give_up_on_text(file);
    if (file->compression)
        return take_compressed(file, fd, start, error);
    if (!compression_claimed(file->path))
        return take_plain(file, fd, error);
    if (start.size >= LONGEST_SIGNATURE)
        return give_up_on_text(file);

    /* The compressor has not yet written the bytes by which its format is known. */
    file->text.stream = status_of(&file->status);
    return file->measured = file->unfinished = true;
}

/* Closes the descriptor, and on failure frees the file. */
static struct live_file *take_or_free(struct live_file *file, int fd, struct error *error) {
    bool taken = fd >= 0           ? take(file, fd, error)
                 : errno == ENOENT ? byte_stream_stale(file->name, "removed", error)
                                   : error_system(error, "cannot read %s", file->name);

    file_close(&fd);
    if (taken)
        return file;
    live_file_free(file);
    return NULL;
}

struct live_file *live_file_new(struct live_store *store, const char *path, const char *name,
                                bool is_trusted, struct error *error) {
    struct live_file *file = NEW(struct live_file);

    *file =
        (struct live_file){store, string_copy(path), string_copy(name), .is_trusted = is_trusted};
    return take_or_free(file, open_regular(path, &file->status), error);
}

/* For free(). */
static char *path_of_descriptor(int fd, bool is_removed) {
    char *link = string_format("/proc/self/fd/%d", fd);
    char path[PATH_MAX];
    ssize_t size = readlink(link, path, sizeof path);

    if (size <= 0)
        return link;
    free(link);
    if (is_removed && (size_t)size > strlen(REMOVED_MARK))
        size -= (ssize_t)strlen(REMOVED_MARK);
    return slice_copy((struct slice){path, (size_t)size});
}

struct live_file *live_file_new_held(struct live_store *store, const struct stat *status) {
    int fd = held_files_open(&store->held, status);
    struct error ignored;
    struct stat now;

    if (fd < 0 || fstat(fd, &now) != 0) {
        file_close(&fd);
        return NULL;
    }

    struct live_file *file = NEW(struct live_file);
    char *path = path_of_descriptor(fd, !now.st_nlink);
    *file = (struct live_file){store, path, string_copy(basename(path)), now, .is_trusted = true};
    return take_or_free(file, fd, &ignored);
}

struct live_file *live_file_copy(const struct live_file *file) {
    struct live_file *copy = NEW(struct live_file);

    *copy = *file;
    copy->path = string_copy(file->path);
    copy->name = string_copy(file->name);
    return copy;
}

void live_file_free(struct live_file *file) {
    if (!file)
        return;
    free(file->path);
    free(file->name);
    free(file);
}

static bool is_gone(const struct live_file *file, struct error *error) {
    return byte_stream_stale(file->name, "rotated away or rewritten", error);
}

static int open_decompressed(const struct live_file *file, bool *truncated, struct error *error) {
    struct spools *spools = file->store->spools;
    int copy = file->measured ? spools_find(spools, file->text.stream) : -1;
    if (copy >= 0)
        return copy;

    struct stat now;
    int fd = open_regular(file->path, &now);
    if (fd >= 0 && digest_equal(inode_of(&now), inode_of(&file->status)))
        copy = spools_add(spools, file->text.stream, decompress(file, fd), truncated, error);
    else
        is_gone(file, error);
    file_close(&fd);
    return copy;
}

bool live_file_measure(struct live_file *file, struct error *error) {
    if (file->measured)
        return true;

    int fd = open_decompressed(file, live_file_is_recent(file) ? &file->unfinished : NULL, error);
    if (fd < 0)
        return error->code == EDAMAGED && give_up_on_text(file);

    file->text.size = (uint64_t)lseek(fd, 0, SEEK_END);
    if (!file->is_trusted)
        file->text.whole = hash_text(&file->text, fd);
    file->measured =
        read_tail(&file->text, fd, &file->text.tail) || error_system(error, "cannot read a spool");
    file_close(&fd);

    if (file->measured && !file->unfinished)
        live_store_put(file->store, note_key(file), &(struct last_seen){.text = file->text},
                       sizeof(struct last_seen));
    return file->measured;
}

/* Opens the file under its own name, provided that it has the text. Otherwise it is ESTALE. */
static int open_for(const struct live_file *file, const struct live_text *text,
                    struct error *error) {
    struct stat now;
    bool truncated;
    int fd = file->compression ? open_decompressed(file, &truncated, error)
                               : open_regular(file->path, &now);

    if (fd >= 0 && has_text(text, fd))
        return fd;
    if (fd >= 0 || !file->compression)
        is_gone(file, error);
    file_close(&fd);
    return -1;
}

static int open_candidate(const struct live_file *file, const char *path) {
    struct error ignored;
    struct live_file *other = live_file_new(file->store, path, file->name, true, &ignored);
    bool likely = other && other->text.head_size >= file->text.head_size &&
                  live_texts_start_alike(&other->text, &file->text) &&
                  live_file_measure(other, &ignored);
    int fd = likely ? open_for(other, &file->text, &ignored) : -1;

    live_file_free(other);
    return fd;
}

/* Tries the file's own inode under any name, and the files whose names start as its own does. */
static int search_folder(const struct live_file *file, const char *folder, bool compressed,
                         bool descends) {
    const char *name = basename(file->path);
    size_t shared = strcspn(name + 1, ".-_") + 1;
    DIR *stream = opendir(folder);
    int fd = -1;

    for (const struct dirent *entry; stream && fd < 0 && (entry = readdir(stream));) {
        bool is_likely =
            (entry->d_ino == file->status.st_ino || strncmp(entry->d_name, name, shared) == 0) &&
            (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) &&
            compressed == (compression_claimed(entry->d_name) != COMPRESSION_NONE);

        if (descends ? !path_is_subfolder(stream, entry) : !is_likely)
            continue;

        char *path = string_format("%s%s%s", folder, entry->d_name, descends ? "/" : "");
        fd = descends ? search_folder(file, path, compressed, false) : open_candidate(file, path);
        free(path);
    }
    if (stream)
        closedir(stream);
    return fd;
}

static int search(const struct live_file *file) {
    char *folder =
        slice_copy((struct slice){file->path, (size_t)(basename(file->path) - file->path)});
    int fd = -1;

    for (int descends = false; fd < 0 && descends <= true; descends++)
        for (int compressed = false; fd < 0 && compressed <= true; compressed++)
            fd = search_folder(file, folder, compressed, descends);
    free(folder);
    return fd;
}

int live_file_open(const struct live_file *file, struct error *error) {
    int fd = file->compression ? -1 : held_files_open(&file->store->held, &file->status);

    ASSERT(file->measured);
    if (fd >= 0 && has_text(&file->text, fd))
        return fd;
    file_close(&fd);

    fd = open_for(file, &file->text, error);
    for (int i = 0; fd < 0 && error->code == ESTALE && i < MOST_SEARCHES; i++)
        fd = search(file);
    return fd;
}

static bool decompress_start(const struct live_file *file, size_t size, struct buffer *bytes) {
    struct error ignored;
    struct stat now;
    int fd = file->compression && !file->text.padding ? open_regular(file->path, &now) : -1;
    bool read = fd >= 0 && digest_equal(status_of(&now), status_of(&file->status));

    if (read) {
        struct byte_stream *stream = decompress(file, fd);

        read = byte_stream_append(stream, bytes, size, &ignored) && bytes->size == size;
        byte_stream_free(stream);
    }
    file_close(&fd);
    return read;
}

bool live_file_read_start(const struct live_file *file, size_t size, struct buffer *bytes,
                          struct error *error) {
    ASSERT(!bytes->size && file->text.padding + size <= file->text.size);
    if (!size || decompress_start(file, size, bytes))
        return true;

    bytes->size = 0;
    int fd = live_file_open(file, error);
    bool read = fd >= 0 &&
                byte_stream_read_exactly(fd, file->name, buffer_reserve(bytes, size), size,
                                         file->text.padding, error) &&
                live_file_check(file, fd, error);
    bytes->size = read ? size : 0;
    file_close(&fd);
    return read;
}

bool live_file_check(const struct live_file *file, int fd, struct error *error) {
    return has_head(&file->text, fd) || is_gone(file, error);
}

bool live_file_continues(const struct live_file *file, const struct live_text *text) {
    const struct live_text *own = &file->text;
    struct error ignored;

    if (own->size < text->size || !live_texts_start_alike(own, text))
        return false;
    if (digest_equal(own->stream, text->stream))
        return true;
    if (own->size == text->size && !digest_known(text->whole))
        return digest_equal(own->tail, text->tail);
    if (own->size == text->size && digest_known(own->whole))
        return digest_equal(own->whole, text->whole);

    int fd = live_file_open(file, &ignored);
    bool continues = fd >= 0 && has_text(text, fd) &&
                     (!digest_known(text->whole) || digest_equal(hash_text(text, fd), text->whole));
    file_close(&fd);
    return continues;
}
