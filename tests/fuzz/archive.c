/* Takes the input for the content of an archive, and gives it the checksum that would otherwise
 * turn every change away: the size of a trace's chunk in two bytes, that chunk, and then items. */
#include "runtime/archive/container.h"
#include "runtime/archive/probe_file.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint16_t trace_size = 0;
    if (size < sizeof trace_size)
        return 0;
    memcpy(&trace_size, data, sizeof trace_size);
    const size_t items = sizeof trace_size + trace_size;
    if (items > size)
        return 0;
    const int file = fuzz_file(data, 0);
    struct container_writer writer = container_begin(file);
    container_add(&writer, 0, BLOCK_TRACE, data + sizeof trace_size, trace_size);
    container_add(&writer, 0, BLOCK_ITEMS, data + items, size - items);
    if (container_end(&writer) != 0)
        abort();
    /* The chunk comes first so that its offset is known, and opening would not expect it there. */
    fuzz_read_profile(&(struct probe_file){.descriptor = file, .summary.is_archive = true});
    close(file);
    return 0;
}
