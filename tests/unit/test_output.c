/* An output fills its places in order, and its blocks read back from any of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "record/stream.h"
#include "work/output.h"

enum {
    ALLOWANCE = 300000,
    TOTAL = 1000000
};

static struct slice sample(void) {
    static char bytes[TOTAL];

    for (size_t i = 0; i < TOTAL; i++)
        bytes[i] = (char)(i % 251);
    return (struct slice){bytes, TOTAL};
}

static bool write_bytes(struct output *output, const void *data, size_t size, struct error *error) {
    buffer_append(output_buffer(output), data, size);
    return output_commit(output, error);
}

static void bytes_go_to_the_head_then_memory_then_disk(void **state) {
    (void)state;
    struct slice bytes = sample();
    struct output *output = output_new(P_tmpdir, ALLOWANCE);
    struct error error;
    static char copy[TOTAL];

    task_metrics.spill_bytes = 0;
    for (size_t at = 0, size = 1; at < TOTAL; at += size, size *= 2)
        assert_true(write_bytes(output, bytes.data + at, MIN(size, TOTAL - at), &error));

    struct blob *blob = output_finish(output, &error);
    assert_int_equal(blob->head.size, BLOB_HEAD_LIMIT);
    assert_int_equal(blob_memory_size(blob), ALLOWANCE);
    assert_int_equal(task_metrics.spill_bytes, TOTAL - ALLOWANCE);
    assert_true(blob_read(blob, 0, copy, TOTAL, &error));
    assert_memory_equal(copy, bytes.data, TOTAL);
    blob_release(blob);
}

static void blocks_are_compressed_only_on_the_disk(void **state) {
    (void)state;
    struct slice bytes = {sample().data, ALLOWANCE - 1};
    struct output *output = output_new(P_tmpdir, ALLOWANCE);
    struct block blocks[2];
    struct error error;

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_true(output_write_block(output, bytes, &blocks[i], &error));
    assert_int_equal(blocks[0].stored_size, bytes.size);
    assert_true(blocks[1].stored_size < bytes.size / 10);

    struct blob *blob = output_finish(output, &error);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        struct buffer copy = {0};

        assert_true(block_read(blob, blocks[i], &copy, &error));
        assert_true(slice_equal(buffer_slice(&copy), bytes));
        buffer_release(&copy);
    }
    blob_release(blob);
}

static void a_scratch_folder_that_cannot_be_used_is_named(void **state) {
    (void)state;
    struct output *output = output_new("/dev/null/scratch", 0);
    struct error error;

    assert_false(write_bytes(output, sample().data, TOTAL, &error));
    assert_non_null(strstr(error.message, "/dev/null/scratch"));
    output_free(output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_go_to_the_head_then_memory_then_disk),
        cmocka_unit_test(blocks_are_compressed_only_on_the_disk),
        cmocka_unit_test(a_scratch_folder_that_cannot_be_used_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
