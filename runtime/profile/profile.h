/* A profile: one or more runs with all their processes and threads merged, as reports see it.
 * Times are nanoseconds, and NAN stands for not measured. Every string is printable. */
#ifndef RUNTIME_PROFILE_PROFILE_H
#define RUNTIME_PROFILE_PROFILE_H

#include "runtime/profile/catalog.h"
#include "runtime/profile/distribution.h"
#include "runtime/profile/machine.h"
#include "runtime/profile/slow_call.h"

#include <stdbool.h>
#include <uthash.h>

struct profile_module;

struct profile_function {
    const struct profile_module *module;
    uint64_t address; /* as in the ELF file */
    char *name;
    char *reason; /* why it is skipped, or counted and not timed */
    bool is_named;
    bool is_skipped;
    bool is_estimated; /* its durations are a sample of its calls */
    bool is_total_estimated;
    bool is_self_estimated;
    bool is_lower_bound;    /* the end of some call was not seen */
    bool has_cut_durations; /* and such calls are among the timed ones */
    uint64_t calls;
    uint64_t timed;
    uint64_t unwound;
    uint64_t unfinished;
    uint64_t stray_returns;
    double total_ns;
    double self_ns;
    double overhead_ns; /* of untimed probes inside its calls; taken out of its total */
    double off_cpu_ns;  /* the part of its total for which its thread was not running */
    struct distribution durations;
    slow_call_array slowest; /* the slowest first */
    UT_hash_handle hh;
};

struct profile_module {
    char *name;
    char *path;
    char *build_id; /* or NULL */
    uint32_t function_count;
    uint32_t selected;
    uint32_t skipped;
    struct profile_function *functions; /* by address: those that were called or are skipped */
};

struct profile_process {
    int32_t pid;
    char *command;
    bool is_finished;
    uint64_t started_ns;
};

struct context_key {
    const struct profile_context *parent;
    const struct profile_function *function; /* NULL: calls whose context was not kept */
};

/* A node of the calling-context tree. */
struct profile_context {
    struct context_key key;
    uint64_t calls;
    double self_ns;
    UT_hash_handle hh;
};

struct selector_outcome;
struct trace_sources;
typedef ARRAY_OF(struct profile_function *) function_array;

struct profile {
    /* Set before reading. */
    bool wants_tree;
    int32_t only_pid; /* or 0 for all */
    int32_t only_tid;

    struct machine machine; /* of its first file, like the clock */
    bool has_tsc;
    double clock_hz;
    double timed_call_ns; /* what the probes add, and what has been taken out of the times */
    double counted_call_ns;
    uint64_t lost_events;
    ARRAY_OF(struct profile_process) processes;
    ARRAY_OF(struct profile_module *) modules;
    function_array called;            /* by self time */
    function_array skipped;           /* by module and address */
    struct profile_context *contexts; /* parents come before their children */
    struct trace_sources *traces;
    string_array warnings;
    uint32_t start_warning_count; /* the first ones, which were known when their process started */
    ARRAY_OF(struct selector_outcome) selectors;
    uint32_t recording_faults;
    uint32_t commit_faults; /* a bit for each enum commit_fault */
    uint32_t unplanned_modules;
    uint32_t empty_files;
};

void profile_begin(struct profile *profile);

/* Takes in a catalog's notes, its module and its skipped functions. Returns the module, if any. */
struct profile_module *profile_add_catalog(struct profile *profile, const struct catalog *catalog);
struct profile_function *profile_function_of(struct profile_module *module,
                                             const struct catalog *catalog, uint32_t index);
struct profile_context *profile_context_of(struct profile *profile, struct context_key key);

/* Once everything is added: sorts, and works out the remaining warnings. */
void profile_settle(struct profile *profile);
void profile_free(struct profile *profile);

#endif
