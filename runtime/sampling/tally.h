/* Follows which file each process has at each address, and counts samples by file and offset.
 * It must be told of events in the order in which they happened. */
#ifndef RUNTIME_SAMPLING_TALLY_H
#define RUNTIME_SAMPLING_TALLY_H

#include "runtime/model/samples.h"
#include "runtime/support/hash.h"

struct tally_place {
    uint64_t offset;
    struct sample_counts counts;
    UT_hash_handle hh;
};

struct tally_file {
    const char *path;     /* or a word in brackets, for code that is in no file */
    const char *build_id; /* empty if it is not known */
    struct tally_place *places;
    UT_hash_handle hh;
    char key[];
};

struct tally_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    struct tally_file *file;
};

struct tally_process;

struct tally {
    struct tally_file *files;
    struct tally_process *processes;
    uint32_t process_count;
    uint32_t thread_count;
};

struct tally_file *tally_file_of(struct tally *tally, const char *path, const char *build_id);

/* A new thread, if both ids are the same. */
void tally_fork(struct tally *tally, uint32_t parent, uint32_t pid);
void tally_exec(struct tally *tally, uint32_t pid);
void tally_end_thread(struct tally *tally, uint32_t pid);
void tally_map(struct tally *tally, uint32_t pid, struct tally_mapping mapping);
void tally_sample(struct tally *tally, uint32_t pid, uint64_t address, struct sample_counts counts);
void tally_free(struct tally *tally);

#endif
