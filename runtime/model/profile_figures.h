/* The figures of a settled profile. Only here do the flags of the model become marks. */
#ifndef RUNTIME_MODEL_PROFILE_FIGURES_H
#define RUNTIME_MODEL_PROFILE_FIGURES_H

#include "runtime/model/figure.h"
#include "runtime/model/transaction_lines.h"

struct figure function_calls(const struct profile_function *function);
struct figure function_self(const struct profile_function *function);
struct figure function_total(const struct profile_function *function);
struct figure function_off_cpu(const struct profile_function *function);
struct series function_durations(const struct profile_function *function);
/* One process's amount of a measure, or the mean one's. */
struct figure function_spread(const struct profile_function *function, enum spread_measure measure,
                              double amount);
/* `sum` is its own or one of its contexts'. Negative if none was measured, as for NULL. */
int64_t function_sum(const struct profile_function *function, uint64_t sum);
/* The marks of their times. */
struct mark_set functions_marks(const function_array *functions);
/* Their self times together. */
struct figure functions_self(const function_array *functions);

/* Before a report shortens its list of functions. */
struct figure part_self(const struct profile_part *part);

struct context_figures {
    const struct profile_context *context;
    struct context_figures *parent; /* or NULL */
    struct figure calls;
    struct figure total;
    struct figure self;
    UT_hash_handle hh;
};

typedef ARRAY_OF(struct context_figures) context_array;

/* In the profile's order, so parents come first. The caller frees the items. */
context_array contexts_figures(const struct profile *profile);
/* Whether the calls of a function, or of NULL, are only estimated to lie in their contexts. */
bool context_is_estimated(const struct profile_function *function);

struct figure inner_call_time(const struct inner_call *inner);
struct figure inner_call_count(const struct inner_call *inner);

struct series category_durations(const struct profile_category *category);
struct series line_durations(const struct transaction_line *line);
/* Of the time of its route, its category or its transaction, whichever is next above it. */
struct figure line_share(const struct transaction_line *line);

/* The events that some samples stand for. */
struct figure sampling_events(const struct profile_sampling *sampling, double events);
/* The events from one sample to the next. */
struct figure sampling_gap(const struct profile_sampling *sampling);

struct figure reading_total(const struct counter_reading *reading);
/* For one of its parts. */
struct figure reading_mean(const struct counter_reading *reading);
/* For each call. The counter at `index` must have a value. */
struct series function_counts(const struct profile_function *function, uint32_t index);
struct figure metric_figure(const struct metric *metric);

#endif
