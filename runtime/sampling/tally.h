/* Follows processes, their threads and which file each has at each address, and counts each
 * thread's samples by file and offset. It must be told of events in the order in which they
 * happened. */
#ifndef RUNTIME_SAMPLING_TALLY_H
#define RUNTIME_SAMPLING_TALLY_H

#include "runtime/model/samples.h"
#include "runtime/support/hash.h"

enum {
    TASK_NAME_BYTES = 16
};

struct tally_place {
    uint64_t offset;
    uint32_t number; /* from 0, among those of all files */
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

struct tally_spot {
    uint32_t place; /* its number */
    struct sample_counts counts;
    UT_hash_handle hh;
};

struct tally_thread {
    uint32_t tid;
    uint32_t threads; /* that have had this id */
    char name[TASK_NAME_BYTES];
    struct tally_spot *spots;
    UT_hash_handle hh;
};

struct tally_process {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t living_threads;
    uint32_t execs;
    uint64_t started_ns;
    char program[TASK_NAME_BYTES];
    struct tally_thread *threads;
    ARRAY_OF(struct tally_mapping) mappings; /* a later one hides what it overlaps */
    UT_hash_handle hh;
};

struct tally {
    struct tally_file *files;
    uint32_t place_count;
    uint64_t events;
    ARRAY_OF(struct tally_process *) processes; /* the oldest first */
    struct tally_process *by_pid;               /* the latest to have each */
};

struct task_id {
    uint32_t pid;
    uint32_t tid;
};

struct tally_file *tally_file_of(struct tally *tally, const char *path, const char *build_id);

/* A new thread, if both have the same pid. */
void tally_fork(struct tally *tally, struct task_id parent, struct task_id child, uint64_t ns);
void tally_exec(struct tally *tally, uint32_t pid, const char *name);
void tally_rename(struct tally *tally, struct task_id task, const char *name);
void tally_end_thread(struct tally *tally, uint32_t pid);
void tally_map(struct tally *tally, uint32_t pid, struct tally_mapping mapping);
void tally_sample(struct tally *tally, struct task_id task, uint64_t address,
                  struct sample_counts counts);
void tally_free(struct tally *tally);

#endif
