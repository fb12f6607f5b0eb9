/* The views of `probe report`. Each is a row of the table in view.c, and has text, JSON and CSV. */
#ifndef RUNTIME_REPORTS_VIEWS_VIEW_H
#define RUNTIME_REPORTS_VIEWS_VIEW_H

#include "runtime/reports/views/listing.h"
#include "runtime/reports/writing/rows.h"

/* Views reorder and shorten the profile's lists. */
typedef void view_text_writer(FILE *out, struct profile *profile, const struct listing *listing);
typedef void view_rows_writer(struct rows *rows, struct profile *profile,
                              const struct listing *listing);

struct report_view {
    const char *name;
    const char *summary;
    view_text_writer *write_text;
    view_rows_writer *write_rows;
    uint32_t text_top; /* unless another is asked for */
    enum profile_split split;
    bool needs_tree;
    bool needs_samples;
    const char *needs_probes; /* what it shows that samples lack, or NULL */
};

enum view_index {
    VIEW_FUNCTIONS,
    VIEW_TREE,
    VIEW_CALLERS,
    VIEW_CALLEES,
    VIEW_THREADS,
    VIEW_PROCESSES,
    VIEW_MODULES,
    VIEW_SPREAD,
    VIEW_COUNTERS,
    VIEW_TRANSACTIONS,
    VIEW_LINES,
    VIEW_COUNT,
};

extern const struct report_view report_views[VIEW_COUNT];

view_text_writer view_tree_text, view_callers_text, view_callees_text, view_parts_text,
    view_spread_text, view_counters_text, view_transactions_text, view_lines_text;
view_rows_writer view_tree_rows, view_callers_rows, view_callees_rows, view_parts_rows,
    view_spread_rows, view_counters_rows, view_transactions_rows, view_lines_rows;

/* Its id and name, and its process if there are several. The caller frees it. */
char *view_thread_name(const struct profile *profile, const struct profile_part *thread);

#endif
