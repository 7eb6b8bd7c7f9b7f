/* Feeds bytes to the readers of cache entries and of notes, and checks that what we write
 * returns.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cache/disk_entry.h"
#include "cache/journal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct digest key = {1, 2};

static void require(bool condition) {
    if (!condition)
        abort();
}

struct found {
    bool sound, forged;
};

static void note_found(void *context, struct digest note_key, struct slice note) {
    struct found *found = context;
    bool is_ours = digest_equal(note_key, key) && slice_equal(note, slice_of("sound"));

    found->sound |= is_ours;
    found->forged |= !is_ours;
}

/* The input is damage, and the note after it must still be found. But a fuzzer can learn checksums,
 * and a record that it has forged may reach into ours. */
static void fuzz_notes(struct slice input) {
    struct buffer records = {0};
    struct found found = {0};
    bool damaged;

    buffer_append(&records, input.data, input.size);
    journal_encode(&records, key, slice_of("sound"));

    size_t parsed = journal_parse(buffer_slice(&records), note_found, &found, &damaged);
    require(found.forged || (found.sound && parsed == records.size));
    buffer_release(&records);
}

/* The input is written over a sound entry, at the offset that its first byte gives. */
static void fuzz_entry(struct slice input) {
    struct blob *blob = blob_new();
    int fd = memfd_create("entry", MFD_CLOEXEC);

    buffer_append(&blob->meta, input.data, input.size / 3);
    buffer_append(&blob->head, input.data, input.size);
    require(disk_entry_write(fd, key, blob, NULL));
    if (input.size)
        require(file_write_at(fd, input.data + 1, (input.size - 1) / 2, (uint8_t)input.data[0]));

    struct blob *read = disk_entry_read(fd, key, 0);
    require(read ? slice_equal(buffer_slice(&read->head), input) &&
                       slice_equal(buffer_slice(&read->meta), buffer_slice(&blob->meta))
                 : errno == EBADMSG && input.size > 2);
    blob_release(read);
    blob_release(blob);
    file_close(&fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice input = {(const char *)data, size};

    fuzz_notes(input);
    fuzz_entry(input);
    return 0;
}
