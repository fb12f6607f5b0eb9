/* Makes a recording of what a sampler found. Its places are named first, a file at a time, and then
 * it can be played to any number of sinks. */
#ifndef RUNTIME_SAMPLING_SAMPLED_RUN_H
#define RUNTIME_SAMPLING_SAMPLED_RUN_H

#include "runtime/archive/run_folder.h"
#include "runtime/model/proto.h"
#include "runtime/sampling/sampler.h"

struct sampled_place {
    uint32_t function_address; /* from its file's origin */
    const char *symbol;        /* NULL if the function has none */
    size_t n_sources;
    Stored__Source **sources;
    uint32_t function_id; /* given when its file is added */
};

struct sampled_file {
    const struct tally_file *file;
    const char *build_id; /* may be NULL */
    uint64_t origin;
    uint32_t function_count;
};

/* The caller fills in what it knows of the command, and may add warnings. */
struct sampled_run {
    const struct sampler *sampler;
    struct machine machine;
    const char *command;
    bool was_killed;
    struct timespec started;
    uint64_t started_ns; /* the same moment on CLOCK_MONOTONIC_RAW */
    double elapsed_ns;
    double user_ns;
    double system_ns;
    string_array warnings;

    struct obstack memory;
    struct sampled_place *places; /* by their numbers in the tally */
    ARRAY_OF(struct catalog *) catalogs;
    uint32_t function_ids;
};

/* Once the sampler has stopped. */
void sampled_run_begin(struct sampled_run *run);
/* Once each of its places has a name. */
void sampled_run_add_file(struct sampled_run *run, const struct sampled_file *file);
void sampled_run_play(const struct sampled_run *run, struct recording_sink *sink);
/* Returns NULL, or a message to free. */
char *sampled_run_store(const struct sampled_run *run, const struct run_folder *folder);
void sampled_run_free(struct sampled_run *run);

/* Says what the samples may lack. */
void sampled_run_add_warnings(struct sampled_run *run);

#endif
