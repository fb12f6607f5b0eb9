/* Which functions a view lists, and in what order. */
#ifndef RUNTIME_REPORTS_VIEWS_LISTING_H
#define RUNTIME_REPORTS_VIEWS_LISTING_H

#include "runtime/model/profile.h"

#include <stdio.h>

enum sort_key {
    SORT_DEFAULT,
    SORT_SELF,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_NAME,
    /* A calling context has only the above. */
    SORT_MEAN,
    SORT_STDDEV,
    SORT_MIN,
    SORT_P50,
    SORT_P90,
    SORT_P95,
    SORT_P99,
    SORT_P999,
    SORT_MAX,
    SORT_OFF_CPU,
    SORT_SPREAD,
    SORT_SUM,
    SORT_KEYS,
};

struct sort_entry {
    const char *name;
    const char *title; /* of the column that shows it, if any */
    double percentile;
};

extern const struct sort_entry sort_table[SORT_KEYS];

#define LISTING_ALL UINT32_MAX

struct listing {
    enum sort_key sort;
    uint32_t top;
    uint32_t depth; /* of a tree */
};

/* Drops the hidden ones, puts the largest first, and keeps the top. Returns how many more there
 * were. The default order is the one that they have. */
uint32_t listing_apply(const struct listing *listing, function_array *functions);

/* Says how to see the rest, if there is any. */
void listing_write_rest(FILE *out, uint32_t rest);

#endif
