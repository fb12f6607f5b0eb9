/* Which of a .probe file's processes are still there.
 *
 * A pid alone proves nothing: it may have been used again, or be another machine's. A process runs
 * if it maps this very file, and every such mapping keeps a shared lock on it. */
#ifndef RUNTIME_HARVEST_CENSUS_H
#define RUNTIME_HARVEST_CENSUS_H

#include "runtime/harvest/journal_file.h"
#include "runtime/support/array.h"

struct census_entry {
    uint64_t offset;
    struct process_block block;
    enum process_fate fate;
    bool is_present; /* it maps the file, though it may be about to exit or exec */
};

struct census {
    ARRAY_OF(struct census_entry) processes; /* newest first; the caller frees the items */
    bool is_mapped;
    bool is_original; /* no copy, and made since this machine started */
};

struct census census_take(struct journal_file *file);
/* Only what the file says, which disturbs no process. */
struct census census_list(struct journal_file *file);

#endif
