/* A counter as reports show it: a value with its source, or the reason why there is none. */
#ifndef RUNTIME_COUNTERS_READING_H
#define RUNTIME_COUNTERS_READING_H

#include "runtime/inside/journal/counter.h"
#include "runtime/support/array.h"

/* The strings are borrowed. */
struct counter_reading {
    const char *name;
    const char *unit;   /* "" for a count and "ns" for a time; perf's files have others too */
    const char *cgroup; /* NULL for none */
    double value;       /* scaled; NAN exactly when there is a reason */
    double error;       /* the standard error of a mean of several runs, or 0 */
    double running_ns;
    double running_share; /* from 0 to 1 */
    uint64_t parts;       /* how many processes, calls or segments it is the sum of */
    enum counter_source source;
    enum counter_reason reason;
    enum counter_modes modes; /* those that were counted */
    bool is_scaled;           /* estimated from the share of the time that it had a counter */
    bool is_approximate;      /* the event only resembles what the name means */
    bool is_by_ticks;         /* user and kernel time were told apart at the timer tick */
    bool is_user_only;        /* the kernel's share was asked for too, but is not permitted */
    bool is_lower_bound;      /* a part of what it stands for was not counted */
};

typedef ARRAY_OF(struct counter_reading) reading_array;

/* `tsc_hz` is used only for COUNTER_SOURCE_TSC. The name is borrowed from `spec`. */
struct counter_reading counter_reading_make(const struct counter_spec *spec,
                                            const struct counter_value *value, double tsc_hz);

/* Lets its parts stand for that many, of which the others took turns. That makes it an estimate. */
void counter_reading_extend(struct counter_reading *reading, uint64_t parts);

/* A sum of no parts takes the part's place. One with a part that has no value has none, unless the
 * part only took turns. */
void counter_reading_add(struct counter_reading *sum, const struct counter_reading *part);

bool counter_reading_is_time(const struct counter_reading *reading);
bool counter_reading_is_estimate(const struct counter_reading *reading);

/* The reason, or what qualifies the value, in words. NULL if nothing does. The caller frees it. */
char *counter_reading_note(const struct counter_reading *reading);

/* NULL for COUNTER_SOURCE_NONE. */
const char *counter_source_name(enum counter_source source);
const char *counter_modes_name(uint32_t modes);
/* "<not supported>" or "<not counted>", and the cause with its remedy. NULL for COUNTER_COUNTED. */
const char *counter_reason_status(enum counter_reason reason);
const char *counter_reason_text(enum counter_reason reason);

/* Makes a stored list safe to use and to print. */
void counter_list_make_printable(struct counter_list *list);

#endif
