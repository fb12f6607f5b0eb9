/* A profile: one or more runs with all their processes and threads merged, as reports see it.
 * Times are nanoseconds, and NAN stands for not measured. Every string is printable. */
#ifndef RUNTIME_MODEL_PROFILE_H
#define RUNTIME_MODEL_PROFILE_H

#include "runtime/inside/journal/catalog.h"
#include "runtime/inside/journal/fate.h"
#include "runtime/inside/journal/machine.h"
#include "runtime/model/counts.h"
#include "runtime/model/distribution.h"
#include "runtime/model/slow_call.h"
#include "runtime/model/transaction.h"

#include <stdbool.h>
#include <uthash.h>

struct profile_module;

struct process_id {
    int32_t pid;
    int32_t rank; /* in an MPI job, or NO_RANK */
};

enum {
    NO_RANK = -1
};

enum spread_measure {
    SPREAD_CALLS,
    SPREAD_TOTAL,
    SPREAD_SELF,
    SPREAD_MEASURES,
};

/* How one measure of a function differs between the processes that called it. */
struct spread {
    uint32_t processes; /* in which it was measured */
    double sum;
    double min;
    double max;
    struct process_id min_in;
    struct process_id max_in;
    double pending; /* of the process that is being read */
};

struct profile_function {
    const struct profile_module *module;
    uint64_t address; /* as in the ELF file */
    char *name;
    char *symbol; /* NULL unless it is mangled */
    char *reason; /* why it is skipped, or counted and not timed */
    bool is_named;
    bool is_skipped;
    bool is_hidden; /* by a report's filter */
    bool is_recursive;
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
    uint64_t sum; /* of its value that is marked :sum */
    bool has_sum;
    double total_ns;
    double self_ns;
    double overhead_ns;     /* of untimed probes inside its calls; taken out of its total */
    double off_cpu_ns;      /* the part of its total for which its thread was not running */
    double context_self_ns; /* the sum over its contexts, while they are settled */
    struct distribution durations;
    slow_call_array slowest;                       /* the slowest first */
    reading_array counters;                        /* if it is named */
    ARRAY_OF(struct distribution) counts_per_call; /* of each of those that has a value */
    struct spread spreads[SPREAD_MEASURES];
    bool has_pending_spread;
    const struct profile_function *whole; /* if this is only a thread's or a process's share */
    UT_hash_handle hh;
};

struct profile_module {
    char *name;
    char *path;
    char *build_id; /* or NULL */
    uint32_t function_count;
    uint32_t code_bytes;       /* 0 if it was not measured */
    uint32_t known_code_bytes; /* those in a function that was found */
    uint32_t selected;
    ARRAY_OF(struct catalog_entry) entries; /* of all its catalogs, one for each address */
    uint32_t skipped;
    struct profile_function *functions; /* by address: those that were called or are skipped */
};

struct profile_process {
    int32_t pid;
    int32_t rank;
    char *command;
    char *host;
    enum process_fate fate;
    bool has_tsc;
    double clock_hz;
    uint64_t started_ns; /* since 1970 */
    uint64_t ended_ns;   /* if it is finished */
    double reset_at_ns;  /* from the start of its run, or NAN if it was never reset */
};

struct context_key {
    const struct profile_context *parent;
    struct profile_function *function; /* NULL: calls whose context was not kept */
};

/* A node of the calling-context tree. */
struct profile_context {
    struct context_key key;
    uint64_t calls;
    uint64_t sum;
    double self_ns;
    UT_hash_handle hh;
};

struct process_block;
struct selector_outcome;
struct trace_sources;
typedef ARRAY_OF(struct profile_function *) function_array;

enum profile_split {
    SPLIT_NONE,
    SPLIT_THREADS,
    SPLIT_PROCESSES,
    SPLIT_MODULES,
};

/* One thread, process or module. */
struct profile_part {
    struct process_id process;
    int32_t tid;
    uint32_t threads; /* that were recorded as one, of which `tid` was the first */
    char *name;
    uint64_t calls;
    double self_ns;
    bool is_self_estimated;
    function_array called;           /* by self time */
    struct profile_function *shares; /* by `whole`, whose strings they use */
};

struct profile {
    /* Set before reading. */
    bool wants_tree;
    bool wants_uncalled; /* every probed function is in its module's table */
    enum profile_split split;
    int32_t only_pid; /* or 0 for all */
    int32_t only_tid;
    /* Unless it is NULL, it is asked about each process of a file, the oldest first. */
    bool (*wants_process)(const struct process_block *process, void *context);
    void *wants_context;

    struct machine machine;   /* of its first file, like the clock */
    struct machine_load load; /* of all its files */
    bool has_tsc;
    bool has_many_modules; /* among the functions that were called */
    uint32_t called_count; /* like self_ns, it stays when a report shortens that list */
    double clock_hz;
    double timed_call_ns; /* what the probes add, and what has been taken out of the times */
    double counted_call_ns;
    double reset_at_ns; /* the latest of its processes', or NAN */
    uint64_t lost_events;
    ARRAY_OF(struct profile_process) processes;
    ARRAY_OF(struct profile_module *) modules;
    function_array called; /* by self time */
    double self_ns;
    ARRAY_OF(struct profile_part *) parts;
    function_array skipped;           /* by module and address */
    struct profile_context *contexts; /* parents come before their children */
    struct trace_sources *traces;
    struct profile_counts *counts; /* NULL unless counters were asked for */
    transaction_array transactions;
    uint32_t slowest_count; /* that each route keeps */
    string_array warnings;
    ARRAY_OF(struct selector_outcome) selectors;
    function_array pending_spreads;
    uint32_t start_warning_count; /* the first warnings, known when their process started */
    uint32_t recording_faults;
    uint32_t commit_faults; /* a bit for each enum commit_fault */
    uint32_t unplanned_modules;
    uint32_t empty_files;
    uint32_t started_programs; /* by those of the run that is being read */
    uint32_t missing_programs;
};

void profile_begin(struct profile *profile);

/* Takes in a catalog's notes, its module and its skipped functions. Returns the module, if any. */
struct profile_module *profile_add_catalog(struct profile *profile, const struct catalog *catalog);
struct profile_function *profile_function_of(struct profile_module *module,
                                             const struct catalog *catalog, uint32_t index);
struct profile_context *profile_context_of(struct profile *profile, struct context_key key);

/* A process's threads are read one after another, and then it is closed. */
struct profile_part *profile_add_part(struct profile *profile, struct process_id process,
                                      const char *name);
struct profile_function *profile_share_of(struct profile_part *part,
                                          const struct profile_function *whole);
void profile_add_to_spread(struct profile *profile, struct profile_function *function,
                           const double amounts[SPREAD_MEASURES]);
void profile_close_process(struct profile *profile, struct process_id process);

/* Once everything is added: sorts, and works out the remaining warnings. */
void profile_settle(struct profile *profile);
/* The last that the process ran, or NULL. */
const char *profile_command_of(const struct profile *profile, int32_t pid);
void profile_free(struct profile *profile);

#endif
