/* Two sets of measurements side by side, and which changes are more than noise. */
#ifndef RUNTIME_MODEL_COMPARISON_COMPARISON_H
#define RUNTIME_MODEL_COMPARISON_COMPARISON_H

#include "runtime/model/profile_figures.h"

struct measurement {
    bool is_present;
    bool is_estimated;
    enum mark duration_mark;
    enum mark total_mark;
    uint64_t count;
    uint64_t timed;
    double total;
    double self; /* NAN for a transaction, like off_cpu */
    double off_cpu;
    struct distribution durations; /* owned; may be empty */
    struct sample_counts sampled;
};

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDES,
};

/* In the order in which rows are listed. */
enum verdict {
    VERDICT_REGRESSED, /* slower, and by more than the threshold */
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NOISE,
    VERDICT_ADDED,
    VERDICT_REMOVED,
    VERDICT_UNTIMED,
    VERDICTS,
};

struct comparison_row {
    const char *kind;
    char *name;
    const char *module; /* NULL for a transaction */
    double whole_ns;    /* of a transaction: the base's total of its definition */
    struct measurement sides[SIDES];
    enum verdict verdict;
    double percentile; /* that the verdict rests on; NAN for the mean */
    double values[SIDES];
    double change_percent;
    double noise_percent; /* the change that it would take to be more than noise */
};

struct counter_row {
    const struct counter_reading *sides[SIDES]; /* one may be NULL */
    enum verdict verdict;
    double change_percent;
    double noise_percent;
};

/* What a run's processes had of the CPUs. NAN if it is not known. */
struct cpu_use {
    double elapsed_ns; /* of the longest-lived */
    double running_ns;
    double waiting_ns; /* for a CPU: of the main threads alone, unless `has_every_wait` */
    double preemptions;
    bool has_every_wait;
};

struct comparison {
    const char *names[SIDES];
    const struct profile_sampling *samplings[SIDES]; /* both or neither */
    double threshold_percent;                        /* or NAN */
    double drift; /* the ratio of the median function, or NAN if there are too few */
    ARRAY_OF(struct comparison_row) rows;
    ARRAY_OF(struct counter_row) counters;
    struct cpu_use cpu_uses[SIDES];
    uint32_t verdicts[VERDICTS]; /* how many rows have each; without rows, how many counters */
    string_array warnings;
};

/* The profiles must outlive it. */
void comparison_add_profiles(struct comparison *comparison, const struct profile profiles[SIDES]);
/* Gives the verdicts, and sorts. */
void comparison_judge(struct comparison *comparison);
/* The part of that for one row of sampled runs, whose values are events. */
enum verdict comparison_judge_samples(const struct comparison *comparison,
                                      struct comparison_row *row);
/* Last, with their verdicts. The readings must outlive it. */
void comparison_add_counters(struct comparison *comparison,
                             const reading_array *const readings[SIDES]);
void comparison_free(struct comparison *comparison);

#endif
