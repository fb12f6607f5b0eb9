/* Ratios of counters, from one table of formulas. */
#ifndef RUNTIME_COUNTERS_METRICS_H
#define RUNTIME_COUNTERS_METRICS_H

#include "runtime/counters/processor.h"
#include "runtime/counters/reading.h"
#include "runtime/support/names.h"

enum {
    METRIC_TERM_LIMIT = 5
};

struct metric_term {
    const char *event;
    double factor;
};

/* constant + (the sum of the terms) / divisor. A divisor with no event is the elapsed time. */
struct metric_formula {
    const char *name;
    const char *group; /* the name that asks for its events, if not its own */
    const char *unit;  /* reads on from the number */
    uint32_t processors;
    double constant;
    struct metric_term terms[METRIC_TERM_LIMIT];
    struct metric_term divisor;
};

/* It ends with a row that has no name. */
extern const struct metric_formula metric_formulas[];

struct metric {
    const char *name;
    const char *unit;
    double value;     /* NAN exactly when there is a reason */
    char reason[160]; /* why it is left out */
    bool is_estimate;
    const struct counter_reading *subject; /* the reading to show it beside */
};

typedef ARRAY_OF(struct metric) metric_array;

/* A metric for each reading that is the first term of a formula. Its other inputs must be of the
 * same modes and cgroup. `elapsed_ns` may be NAN. The caller frees the items. */
metric_array metrics_compute(const reading_array *readings, double elapsed_ns,
                             enum processor_kind kind);

/* Whether a metric or a group has this name. If so, gives the events that it needs on that kind of
 * processor, which are none if it has no formula there. */
bool metrics_inputs(const char *name, enum processor_kind kind, const char *events[COUNTER_LIMIT],
                    uint32_t *count);

void metrics_offer(struct nearest *nearest);

#endif
