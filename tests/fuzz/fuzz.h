/* libFuzzer's interface, and what the targets that read files share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* A descriptor of a file in memory with these contents, for the caller to close. */
int fuzz_file(const uint8_t *data, size_t size);

/* Reads a .probe file, and writes it in every report format. */
struct probe_file;
void fuzz_read_profile(struct probe_file *file);

#endif
