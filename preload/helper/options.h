/* The options: one table for the PROBE_* variables, the flags of `probe run` and their help. */
#ifndef PRELOAD_HELPER_OPTIONS_H
#define PRELOAD_HELPER_OPTIONS_H

#include "patcher/plan/plan.h"
#include "runtime/archive/run_folder.h"
#include "runtime/reports/report.h"

enum clock_choice {
    CLOCK_AUTO,
    CLOCK_FORCE_TSC,
    CLOCK_FORCE_KERNEL,
};

/* Strings are NULL when they are not set. */
struct options {
    const char *funcs;
    const char *funcs_file;
    enum timing timing;
    const char *out;
    const char *run;
    uint32_t reports; /* a bit for each of report_formats */
    bool is_quiet;
    bool starts_paused;
    bool avoids_cache;
    enum clock_choice clock;
    struct recording_settings settings;
    const char *args;
    const char *txn;
    const char *counters;
};

struct option_entry {
    const char *variable;
    const char *flag;
    const char *value_name; /* NULL if the flag stands alone, for 1 */
    const char *help;
    /* Returns NULL, or what is wrong with the value, for the caller to free. */
    char *(*set)(struct options *options, const char *value);
};

/* Ends with a row whose variable is NULL. */
extern const struct option_entry option_table[];

/* A wrong value or name leaves the default, and adds a message. */
void options_read_environment(struct options *options, string_array *problems);
/* The same from NAME=VALUE strings, which must stay. */
void options_read_settings(struct options *options, char *const *settings, string_array *problems);

/* Finds `value` among the words, in any letter case, or else describes them and the nearest. */
char *options_choose(const char *value, const char *const *words, uint32_t count, uint32_t *index);
char *options_choose_format(const char *value, const struct report_format **format);

#endif
