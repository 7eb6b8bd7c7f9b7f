#include "source/live/spool.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/file.h"
#include "base/vector.h"

enum {
    MOST_SPOOLS = 64, /* each holds a descriptor */
    WORKED_ON = 2     /* tasks go through the files in order, and hold descriptors of their own */
};

struct spool {
    struct digest name;
    int fd;
    uint64_t size;
};

struct spools {
    const char *folder;
    uint64_t limit;

    pthread_mutex_t lock;     /* guards the rest */
    VECTOR(struct spool) all; /* least recently used first */
    uint64_t size;
};

struct spools *spools_new(const char *folder, uint64_t limit) {
    struct spools *spools = NEW(struct spools);

    *spools = (struct spools){.folder = folder, .limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
    return spools;
}

void spools_free(struct spools *spools) {
    vector_each (spool, &spools->all)
        file_close(&spool->fd);
    vector_release(&spools->all);
    pthread_mutex_destroy(&spools->lock);
    free(spools);
}

static struct spool take_out(struct spools *spools, size_t index) {
    struct spool *items = spools->all.items, taken = items[index];

    memmove(items + index, items + index + 1, (--spools->all.count - index) * sizeof *items);
    spools->size -= taken.size;
    return taken;
}

static void put_last(struct spools *spools, struct spool spool) {
    vector_push(&spools->all, spool);
    spools->size += spool.size;
}

static void evict(struct spools *spools, size_t spared) {
    while (spools->all.count > spared &&
           (spools->size > spools->limit || spools->all.count > MOST_SPOOLS)) {
        struct spool oldest = take_out(spools, 0);

        file_close(&oldest.fd);
    }
}

void spools_trim(struct spools *spools) {
    pthread_mutex_lock(&spools->lock);
    evict(spools, 0);
    pthread_mutex_unlock(&spools->lock);
}

int spools_find(struct spools *spools, struct digest name) {
    int fd = -1;

    pthread_mutex_lock(&spools->lock);
    for (size_t i = 0; fd < 0 && i < spools->all.count; i++) {
        if (digest_equal(spools->all.items[i].name, name)) {
            struct spool found = take_out(spools, i);

            put_last(spools, found);
            fd = fcntl(found.fd, F_DUPFD_CLOEXEC, 0);
        }
    }
    pthread_mutex_unlock(&spools->lock);
    return fd;
}

static bool cannot_write(const struct spools *spools, const struct byte_stream *stream,
                         struct error *error) {
    return error_system(error, "cannot decompress %s into a scratch file in %s", stream->name,
                        spools->folder);
}

static bool fill(const struct spools *spools, struct spool *spool, struct byte_stream *stream,
                 bool *truncated, struct error *error) {
    struct buffer block = {0};
    bool read, written;

    do {
        block.size = 0;
        read = byte_stream_append(stream, &block, BYTE_STREAM_BLOCK, error);
        written = file_write_at(spool->fd, block.data, block.size, spool->size) ||
                  cannot_write(spools, stream, error);
        spool->size += block.size;
    } while (read && written && block.size);
    buffer_release(&block);

    if (truncated)
        *truncated = stream->truncated;
    return written && (read || (truncated && *truncated));
}

int spools_add(struct spools *spools, struct digest name, struct byte_stream *stream,
               bool *truncated, struct error *error) {
    struct spool spool = {name, file_open_nameless(spools->folder), 0};
    bool filled = spool.fd >= 0 ? fill(spools, &spool, stream, truncated, error)
                                : cannot_write(spools, stream, error);
    int fd = filled ? fcntl(spool.fd, F_DUPFD_CLOEXEC, 0) : -1;

    if (filled && fd < 0)
        cannot_write(spools, stream, error);
    byte_stream_free(stream);
    if (fd < 0) {
        file_close(&spool.fd);
        return -1;
    }

    pthread_mutex_lock(&spools->lock);
    put_last(spools, spool);
    evict(spools, WORKED_ON);
    pthread_mutex_unlock(&spools->lock);
    return fd;
}
