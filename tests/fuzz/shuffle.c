/* Any bytes, as a scatter's output or as one segment of it, are read within bounds or refused. */
#include <assert.h>

#include "shuffle/shuffle_entry.h"
#include "shuffle/sorted_run.h"

#include "../without_python.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_directory(struct blob *blob) {
    struct error error;
    struct shuffle_file *file = shuffle_file_new(&blob, 1, &error);

    if (file)
        assert(shuffle_file_metadata(file).size <= blob->head.size);
    shuffle_file_free(file);
}

static void read_entries(struct blob *blob) {
    uint32_t size = (uint32_t)blob->head.size;
    struct segment segment = {.block = {0, size, size}, .blob = blob};
    struct entry_reader reader = {0};
    struct entries entries;
    struct arena arena = {0};
    struct error error;
    struct value value;

    entry_reader_start(&reader, (struct span){&segment, 1}, FULL_SEGMENT);
    while (entry_reader_next(&reader, &entries, &error) && entries.count) {
        for (size_t i = 0; i < entries.count; i++) {
            const char *at = entries.values[i].data;

            if (key_value(&entries.keys[i], &arena, &value, &error))
                entry_decode_value(&at, &arena, &value, &error);
            assert(at <= reader.loaded.data + size);
        }
    }
    entry_reader_release(&reader);
    arena_release(&arena);
}

static void read_run(struct slice in) {
    const char *end = in.data + in.size;
    struct run_entry entry;
    struct error error;

    while (in.size && run_entry_read(&in, &entry, &error))
        assert(entry.body + entry.size <= end && run_entry_key(entry).size > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct blob *blob = blob_new();

    buffer_append(&blob->head, data, size);
    read_directory(blob);
    read_entries(blob);
    read_run(buffer_slice(&blob->head));
    blob_release(blob);
    return 0;
}
