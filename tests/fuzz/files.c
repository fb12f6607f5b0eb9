#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 16,
    SEARCH_LIMIT = 1000,
    TRUNCATE_ONE_IN = 200,
};

int fuzz_file(const uint8_t *data, size_t size)
{
    const int file = memfd_create("input", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    return file;
}

/* These files are mostly zeros and are held together by offsets, which inserting a byte would
 * break. So they are changed in place, next to a byte that is in use. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
    if (size <= WINDOW_BYTES)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t at = 0;
    for (int tries = 0; tries < SEARCH_LIMIT; tries++) {
        at = (size_t)rand_r(&seed) % (size - WINDOW_BYTES);
        if (data[at + WINDOW_BYTES / 2])
            break;
    }
    if (rand_r(&seed) % TRUNCATE_ONE_IN == 0)
        return at + 1;
    LLVMFuzzerMutate(data + at, WINDOW_BYTES, WINDOW_BYTES);
    return size;
}
