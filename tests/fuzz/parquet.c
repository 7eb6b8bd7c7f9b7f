/* The footer of a Parquet file, which the daemon parses. */
#include <sys/mman.h>

#include "base/file.h"
#include "reader/parquet/parquet_footer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char end[] = {(char)size, (char)(size >> 8), (char)(size >> 16), 0, 'P', 'A', 'R', '1'};
    int fd = memfd_create("input", 0);
    struct parquet_footer footer;
    struct error error;

    if (!file_write_at(fd, data, size, 0) || !file_write_at(fd, end, sizeof end, size))
        abort();
    parquet_footer_read(&footer, fd, "input", size + sizeof end, &error);
    if (footer.groups.count > size)
        abort();

    parquet_footer_release(&footer);
    file_close(&fd);
    return 0;
}
