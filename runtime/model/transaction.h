/* Transactions, as reports see them. Every string is printable, and times are nanoseconds. */
#ifndef RUNTIME_MODEL_TRANSACTION_H
#define RUNTIME_MODEL_TRANSACTION_H

#include "runtime/inside/journal/catalog.h"
#include "runtime/inside/journal/stub_abi.h"
#include "runtime/model/counts.h"
#include "runtime/model/distribution.h"

#include <stdbool.h>

struct instance_step {
    uint64_t at_ns; /* on the CLOCK_MONOTONIC_RAW of its run's first process */
    double ns;      /* since the step before, without the probes' own time; 0 for the first */
    int32_t tid;
};

/* One complete transaction. */
struct transaction_instance {
    double ns;
    double at_ns;  /* when it began, from the start of its run */
    double weight; /* how many it stands for, if it was picked at random */
    int32_t pid;
    bool has_key; /* that is a number */
    int64_t key;
    struct instance_step *steps; /* one for each point of its route */
};

typedef ARRAY_OF(struct transaction_instance) instance_array;

struct profile_segment {
    struct distribution durations;
    bool is_estimated;
    reading_array counters; /* of the passes that stayed on one thread, which are their `parts` */
};

struct profile_route {
    uint8_t *points; /* indexes into its transaction's */
    uint32_t point_count;
    bool is_cut; /* more points were passed before the last than are listed */
    bool is_estimated;
    struct distribution durations;
    struct profile_segment *segments;          /* from each point to the next */
    instance_array slowest;                    /* the slowest first */
    instance_array picks;                      /* all of them if there are durations.count */
    const struct transaction_instance *median; /* of those, or NULL */
};

typedef ARRAY_OF(struct profile_route *) route_array;

struct profile_category {
    char *name; /* NULL for those that have none */
    uint64_t never_ended;
    uint64_t never_began;
    bool is_estimated;
    struct distribution durations;
    route_array routes; /* the most common first */
};

struct profile_point {
    char *label;
    bool is_placed;
    char *problem; /* why it is not, or why not everywhere */
    uint32_t problem_rank;
};

struct profile_transaction {
    char *name;
    ARRAY_OF(struct profile_point) points;
    uint64_t evicted;       /* of those that never ended: given up, as too many were open */
    uint64_t early_returns; /* return points that were hit at a tail jump to unprobed code */
    uint64_t stray_points;  /* hits between the first and last points that belonged to none */
    ARRAY_OF(struct profile_category *) categories; /* the most common first; at least one */
    const struct profile_category *overall;         /* the only one, or else `merged` */
    struct profile_category *merged;                /* its routes keep no whole transactions */
};

typedef ARRAY_OF(struct profile_transaction *) transaction_array;

/* Takes in a catalog's definitions, and lists them in `found` by their number in that catalog.
 * Those with the same name and points are one. */
void transactions_add_notes(transaction_array *all, const struct catalog *catalog,
                            struct profile_transaction *found[TRANSACTION_LIMIT]);

/* These find it or add it. The category takes over `name`. */
struct profile_category *transaction_category(struct profile_transaction *transaction, char *name);
struct profile_route *transaction_route(struct profile_category *category, const uint8_t *points,
                                        uint32_t point_count, bool is_cut);

/* Sorts, sums, and keeps `slowest` of each route's slowest. Again after any change to its routes.
 * `counts` may be NULL. */
void transaction_summarise(struct profile_transaction *transaction, uint32_t slowest,
                           const struct profile_counts *counts);
void transaction_add_warnings(struct profile_transaction *transaction, string_array *warnings);

static inline const char *transaction_step_label(const struct profile_transaction *transaction,
                                                 const struct profile_route *route, uint32_t step)
{
    return transaction->points.items[route->points[step]].label;
}

const char *transaction_category_name(const struct profile_category *category);
/* As A > B > C, for the caller to free. NULL for no route. */
char *transaction_route_name(const struct profile_transaction *transaction,
                             const struct profile_route *route);
/* The time of the passes that its counters cover, or NAN if that is not known. */
double transaction_counted_ns(const struct profile_segment *segment);

void transaction_route_free(struct profile_route *route);
void transaction_category_free(struct profile_category *category);
void transaction_free(struct profile_transaction *transaction);
void transaction_array_free(transaction_array *all);

#endif
