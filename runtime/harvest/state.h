/* What harvesting a thread needs to know about its journal and its process. */
#ifndef RUNTIME_HARVEST_STATE_H
#define RUNTIME_HARVEST_STATE_H

#include "runtime/harvest/journal_file.h"
#include "runtime/harvest/stacks/code_file.h"
#include "runtime/inside/fold/fold.h"
#include "runtime/model/proto.h"

#include <uthash.h>

struct listed_catalog {
    uint64_t offset;
    struct catalog *catalog;
    uint32_t number; /* in the recording */
    const struct listed_catalog *previous;
    UT_hash_handle hh;
};

struct function_totals;

struct harvest {
    struct journal_file *file;
    struct recording_sink *sink;
    struct code_files *code_files;
    double ns_per_tick;
    uint32_t counter_count;
    const struct process_block *process;
    const struct listed_catalog *catalogs;           /* the process's latest */
    struct obstack memory;                           /* of the messages */
    ARRAY_OF(struct function_totals *) totals_by_id; /* all NULL between two threads */
};

/* NULL for an id that stands for no function. `catalog` may be NULL. */
static inline const struct catalog_entry *harvest_entry(const struct harvest *harvest, uint32_t id,
                                                        const struct catalog **catalog)
{
    const struct listed_catalog *listed = id < FUNCTION_ID_LIMIT ? harvest->catalogs : NULL;
    while (listed && !catalog_entry_of(listed->catalog, id))
        listed = listed->previous;
    if (listed && catalog)
        *catalog = listed->catalog;
    return listed ? catalog_entry_of(listed->catalog, id) : NULL;
}

static inline double ticks_of(double time_units)
{
    _Static_assert(1 << TIME_UNIT_SHIFT == SIXTEENTHS, "some times are stored as they are");
    return time_units / SIXTEENTHS;
}

Stored__Count *harvest_count(struct harvest *harvest, const struct counter_value *value);

#endif
