/* A profile: one or more runs with all their processes and threads merged, as reports see it.
 * Times are nanoseconds, and NAN stands for not measured. Every string is printable. */
#ifndef RUNTIME_MODEL_PROFILE_H
#define RUNTIME_MODEL_PROFILE_H

#include "runtime/inside/journal/catalog.h"
#include "runtime/inside/journal/fate.h"
#include "runtime/inside/journal/machine.h"
#include "runtime/model/counts.h"
#include "runtime/model/distribution.h"
#include "runtime/model/query.h"
#include "runtime/model/samples.h"
#include "runtime/model/slow_call.h"
#include "runtime/model/transaction.h"

#include <stdbool.h>
#include <uthash.h>

struct profile_module;

struct process_id {
    int32_t pid;
    int32_t rank; /* in an MPI job, or NO_RANK */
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
    bool is_estimated; /* its durations are those of only some calls */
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
    double overhead_ns; /* of untimed probes inside its calls; taken out of its total */
    double off_cpu_ns;  /* the part of its total for which its thread was not running */
    struct distribution durations;
    slow_call_array slowest;                       /* the slowest first */
    reading_array counters;                        /* if it is named */
    ARRAY_OF(struct distribution) counts_per_call; /* of each of those that has a value */
    struct spread spreads[SPREAD_MEASURES];
    struct sample_counts sampled;         /* if it has any, its calls were not counted */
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

struct known_name;
struct trace_sources;
typedef ARRAY_OF(struct profile_function *) function_array;

/* One thread, process or module. */
struct profile_part {
    struct process_id process;
    int32_t tid;
    uint32_t threads; /* that were recorded as one, of which `tid` was the first */
    char *name;
    uint64_t calls;
    double self_ns;
    struct sample_counts sampled;
    function_array called;           /* by self time */
    struct profile_function *shares; /* by `whole`, whose strings they use */
};

struct profile {
    enum profile_split split; /* what its parts are */
    bool is_of_one_thread;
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
    struct profile_counts *counts;     /* NULL unless counters were asked for */
    struct profile_sampling *sampling; /* NULL unless it is from `probe sample` */
    transaction_array transactions;
    uint32_t slowest_count; /* that each route keeps */
    string_array warnings;
    uint32_t start_warning_count;   /* the first warnings, known when their process started */
    struct known_name *value_names; /* which its calls' values borrow */
};

/* The last that the process ran, or NULL. */
const char *profile_command_of(const struct profile *profile, int32_t pid);
void profile_module_free(struct profile_module *module);
void profile_free(struct profile *profile);

#endif
