/* Takes the input for a journal. */
#include "runtime/archive/probe_file.h"
#include "runtime/inside/journal/format.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = fuzz_file(data, size);
    /* The checksum of a sealed file would turn every change away. */
    const size_t seal = offsetof(struct profile_header, sealed_size);
    if (size >= sizeof(struct profile_header) && pwrite(file, &(uint64_t){0}, 8, (off_t)seal) != 8)
        abort();
    struct probe_file opened;
    char *problem = probe_file_open(&opened, file, NULL);
    if (!problem)
        fuzz_read_profile(&opened);
    free(problem);
    close(file);
    return 0;
}
